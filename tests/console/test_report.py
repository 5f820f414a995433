import re

import numpy as np
import pytest

from stream_skel import Monitor, SkeletonClassifier
from stream_skel.cli import main
from stream_skel.cli.demo_fleet import Mishap, Station
from stream_skel.cli.demo_story import START
from stream_skel.console import saved
from stream_skel.console.pictures.skeletons import outline
from stream_skel.model.records import Geometry
from stream_skel.pipeline.projection import best_axes
from tests.console.visiting import AWKWARD, Listing, Page, history, lived, open_alert, texts_in
from tests.monitoring.plant import monitor, wandering_monitor


@pytest.fixture
def report(tmp_path):
    def report(model, *options):
        path, copy = tmp_path / "m.skel", tmp_path / "r.html"
        model.save(path)
        failed = main(["report", str(path), "-o", str(copy), *options])
        return None if failed else Page(copy.read_text(encoding="utf-8"))

    return report


def test_it_is_the_consoles_pages_in_one_file_that_does_nothing(report, monkeypatch):
    monkeypatch.setattr(saved, "SOURCES_SAVED", 3)
    fleet = lived()
    fleet.mark_fault(open_alert(fleet).id, AWKWARD, who="ana")
    page = report(fleet)
    assert not {"script", "form", "link"} & {tag for tag, _ in page.elements}
    assert {link[1:] for link in page.all("a", "href")} == set(page.all("article", "id"))
    assert f"Named “{AWKWARD}” by ana" in page.text
    assert all(f"pump-{number}" in page.text for number in range(1, 9))
    assert page.text.count("since the bootstrap") == 3
    drawn = [text for picture in page.all("img", "src") for text in texts_in(picture)]
    assert any(text.startswith(AWKWARD[:6]) for text in drawn)


def test_it_is_dated_and_lists_every_alert_with_the_open_ones_first():
    page = Page(saved.saved_copy(Listing([], history(120)).ask, "plant"))
    assert re.search(r"saved at \d{4}-\d\d-\d\d [\d:]{8} UTC", page.text)
    start = page.elements.index(("article", {"id": "page-1", "aria-label": "Alerts"}))
    rows = [each["data-key"] for tag, each in page.elements[start:] if tag == "tr" and each]
    assert rows[:2] == ["0", "1"] and len(rows) == 120


def test_sources_can_be_chosen(report, capsys):
    page = report(monitor("a", "b"), "--source", "b")
    assert page.all("article", "aria-label") == ["Fleet", "Alerts", "b"]
    assert "Nothing needs attention." in page.text and "No class has drifted." in page.text
    assert report(monitor("a", "b"), "--source", "c") is None
    assert "no source 'c'" in capsys.readouterr().err


def test_an_absurd_time_does_not_flatten_an_alerts_picture(report):
    station = Station(1, [Mishap("pump-1", "cavitation", 40)], 600, START)
    fleet, later = Monitor.bootstrap(station.seed, by="pump"), station.take(80)
    later.loc[[50, 79], "time"] = [START.replace(year=1971), START.replace(year=2200)]
    fleet.observe(later)
    assert "06:04" in texts_in(report(fleet).all("img", "src")[0])


def test_it_tells_drift_from_wander(report):
    text = report(wandering_monitor()).text
    assert re.search(r"on All readings has moved by [\d.]+ σ vibration \+", text)
    assert "raises no warning: temperature" in text and "temperature +0.0" not in text


@pytest.mark.parametrize(
    "seed",
    [
        np.random.default_rng(0).normal(size=(200, 1)),
        np.ones((50, 3)),
        np.random.default_rng(0).normal(size=(40, 60)),
    ],
    ids=["one feature", "identical rows", "more features than rows"],
)
@pytest.mark.filterwarnings("error")
def test_odd_models_with_a_far_proposal(report, seed):
    model = SkeletonClassifier()
    model.bootstrap(seed)
    model.observe_rows(np.tile(seed + 1e6, (10, 1)))
    [picture, *_] = report(model).all("img", "src")
    assert str(model.proposals[0].name) in texts_in(picture)


def test_the_page_never_replaces_the_model(tmp_path):
    path = tmp_path / "m.skel"
    monitor().save(path)
    before = path.read_bytes()
    assert main(["report", str(path), "-o", str(path)]) == 1
    assert path.read_bytes() == before


def test_the_plane_separates_classes_that_differ_in_quiet_features():
    means = np.zeros((3, 6))
    means[1, 4], means[2, 5] = 1, 1e6
    covariances = np.tile(np.diag([100, 100, 100, 100, 0.01, 0.01]), (3, 1, 1))
    geometry = Geometry(
        list("abc"), np.array([1e6, 1e6, 20]), means, means, covariances, means[:0], np.arange(6)
    )
    axes, _ = best_axes(geometry)
    assert np.linalg.norm((means[1] - means[0]) @ axes) == pytest.approx(10)
    assert axes.T @ covariances[0] @ axes == pytest.approx(np.eye(2), abs=1e-9)


def test_an_outline_lies_two_standard_deviations_out():
    mean, covariance = np.array([3.0, -1.0]), np.array([[4.0, 1.5], [1.5, 1.0]])
    offsets = outline(mean, covariance) - mean
    assert (offsets @ np.linalg.inv(covariance) * offsets).sum(axis=1) == pytest.approx(4)
