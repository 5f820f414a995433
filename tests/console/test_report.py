import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from stream_skel.monitoring.report.projection import best_axes, outline

from stream_skel import SkeletonClassifier
from stream_skel.cli import main
from stream_skel.model.records import Geometry
from stream_skel.pipeline import commands
from tests.monitoring.plant import AWKWARD, batch, pipeline, readings, timed_pipeline


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.pictures = [], [], {}
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        attributes = dict(attributes)
        assert attributes.get("href", "#").startswith("#")
        if "src" in attributes:
            svg = base64.b64decode(attributes["src"].removeprefix("data:image/svg+xml;base64,"))
            texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
            self.pictures[attributes["alt"]] = [text.text for text in texts]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def report(tmp_path):
    def report(model, *options):
        model.save(tmp_path / "m.skel")
        status = main(
            ["report", str(tmp_path / "m.skel"), "-o", str(tmp_path / "r.html"), *options]
        )
        return Page(tmp_path / "r.html") if status == 0 else None

    return report


def test_it_shows_drift_and_proposals_and_names_stay_text(report):
    pump = pipeline()
    pump.process(batch(readings(9000, eventful=True)[0]))
    pump.apply(commands.Rename("boost", AWKWARD))
    model = pump.models()[None]
    page = report(pump)
    assert "script" not in page.tags
    assert AWKWARD in page.texts
    assert f"Largest drift: {model.drift(AWKWARD).shift:.1f} σ ({AWKWARD})" in "".join(page.texts)
    skeletons, drift, apart = page.pictures.values()
    assert {AWKWARD.replace("\n", " "), f"{model.proposals[0].name} (proposed)"} <= set(skeletons)
    assert f"{model.drift(AWKWARD).features['vibration']:+.1f}" in drift
    assert "pressure" in apart


def test_it_shows_drift_that_time_features_keep_from_the_model(report):
    text = "".join(report(timed_pipeline()).texts)
    assert float(re.search(r"Largest drift: ([\d.]+)", text)[1]) > 2
    assert "judged by rate: temperature" in text


def test_a_fleet_lists_every_source_and_draws_the_neediest(report, capsys):
    names = [*(f"s{i}" for i in range(9)), "<b>z</b>"]
    fleet = pipeline(*names)
    fleet.process(batch(readings(7000, eventful=True)[0], names[-1]))
    page = report(fleet)
    assert next(text for text in page.texts if text in names) == names[-1]
    assert set(names) <= set(page.texts)
    assert page.tags.count("h2") == 8
    assert report(fleet, "--source", "s8").tags.count("h2") == 1
    assert report(fleet, "--source", "s99") is None
    assert "No source 's99'" in capsys.readouterr().err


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
    assert len(report(model).pictures) == 3


def test_a_model_that_has_seen_nothing(report):
    page = report(pipeline())
    assert len(page.pictures) == 2
    assert "0 proposals, 0 readings after the bootstrap. Largest drift: none" in "".join(page.texts)


def test_the_page_never_replaces_the_model(tmp_path):
    path = tmp_path / "m.skel"
    pipeline().save(path)
    before = path.read_bytes()
    assert main(["report", str(path), "-o", str(path)]) == 1
    assert path.read_bytes() == before


def test_the_plane_separates_classes_that_differ_in_quiet_features():
    means = np.zeros((3, 6))
    means[1, 4], means[2, 5] = 1, 1e6
    covariances = np.tile(np.diag([100, 100, 100, 100, 0.01, 0.01]), (3, 1, 1))
    geometry = Geometry(list("abc"), np.array([1e6, 1e6, 20]), means, means, covariances, means[:0])
    axes, _ = best_axes(geometry)
    assert np.linalg.norm((means[1] - means[0]) @ axes) == pytest.approx(10)
    assert axes.T @ covariances[0] @ axes == pytest.approx(np.eye(2), abs=1e-9)


def test_an_outline_lies_two_standard_deviations_out():
    mean, covariance = np.array([3.0, -1.0]), np.array([[4.0, 1.5], [1.5, 1.0]])
    offsets = outline(mean, covariance) - mean
    assert (offsets @ np.linalg.inv(covariance) * offsets).sum(axis=1) == pytest.approx(4)
