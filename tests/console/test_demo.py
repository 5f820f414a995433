import re
import subprocess
import sys

from scripts.local.broker import free_port
from scripts.local.stack import get
from stream_skel import Monitor
from stream_skel.cli import main
from stream_skel.cli.demo_story import READINGS, Story
from tests.console.visiting import Page
from tests.monitoring.plant import Scrape


def test_piped_it_tells_the_whole_job_in_plain_lines(capsys, tmp_path, monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    assert main(["demo", "-o", str(tmp_path / "m.skel")]) == 0
    out = capsys.readouterr().out
    assert out.isascii() and "\x1b" not in out
    assert "pump-1: found 3 classes" in out and "proposed" in out
    summary = re.sub(r"\d\d:\d\d |after \d+ readings", "", out.partition("Summary")[2])
    for line in [
        "pump-1, wear: paged",
        "pump-1, leak: paged , and was answered.",
        "pump-2, cooling flush: no page.",
        "pump-2, frozen thermometer: reported",
        "pump-3, leak: paged , as 'seal leak'.",
        "readings: 0.",
    ]:
        assert line in summary
    assert [fault.name for fault in Monitor.load(tmp_path / "m.skel").faults] == ["seal leak"]


def test_on_a_terminal_it_draws_and_it_serves_metrics(capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    port, scrapes, step = free_port(), [], Story.step

    def scrape_and_step(story):
        if story.station.position == READINGS // 2:
            scrapes.append(Scrape(get(f"http://127.0.0.1:{port}/metrics").decode()))
        return step(story)

    monkeypatch.setattr(Story, "step", scrape_and_step)
    assert main(["demo", "--seconds", "0", "--metrics-port", str(port)]) == 0
    out = capsys.readouterr().out
    assert "ALERT seal leak" in out and "Summary" in out
    assert scrapes[0].total("readings_total") == 3 * READINGS // 2


def test_its_console_has_a_history_and_a_fault_in_progress_and_stops_cleanly():
    command = [sys.executable, "-m", "stream_skel", "demo", "--console", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as demo:
        try:
            url = next(found[0] for line in demo.stderr if (found := re.search(r"http\S+", line)))
            text = Page(get(url).decode()).text
        finally:
            demo.terminate()
        assert (demo.wait(), demo.stderr.read()) == (0, "")
    assert "seal leak pump-3" in text.partition("Unanswered pages")[0]
    assert "pump-5" in text.partition("Unanswered pages")[2]
