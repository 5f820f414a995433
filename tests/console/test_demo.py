import re

from scripts.local.broker import free_port
from scripts.local.stack import get
from stream_skel import SkeletonClassifier
from stream_skel.cli import main
from stream_skel.cli.demo_story import READINGS, Story
from tests.monitoring.plant import Scrape


def test_piped_it_tells_the_story_in_plain_lines(capsys, tmp_path, monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    assert main(["demo", "-o", str(tmp_path / "m.skel")]) == 0
    out = capsys.readouterr().out
    assert out.isascii() and "\x1b" not in out
    assert "Found 3 classes" in out
    assert re.findall(r"Followed \S+ \(really (\w+)\): (\w+)", out) == [("boost", "vibration")]
    [proposal] = SkeletonClassifier.load(tmp_path / "m.skel").proposals
    assert f"Proposed {proposal.name} (really leak)" in out
    caught, false_alarms = map(float, re.findall(r"([\d.]+)% of the", out))
    assert caught > 95 and false_alarms < 3


def test_on_a_terminal_it_draws_and_it_serves_metrics(capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    port, scrapes, step = free_port(), [], Story.step

    def scrape_and_step(story):
        if story.position == READINGS // 2:
            scrapes.append(Scrape(get(f"http://127.0.0.1:{port}/metrics").decode()))
        return step(story)

    monkeypatch.setattr(Story, "step", scrape_and_step)
    assert main(["demo", "--seconds", "0", "--metrics-port", str(port)]) == 0
    out = capsys.readouterr().out
    assert "a proposal" in out and "ALERT" in out and "Summary" in out
    assert scrapes[0].total("readings_total") == READINGS // 2
    assert len(scrapes[0].by("class_drift_shift", "class")) == 3
