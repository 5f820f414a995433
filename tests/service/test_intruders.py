"""A service pages for sources' behaviour as a file's run does, through crashes and replays."""

import contextlib
import functools
import signal
from itertools import pairwise

import pytest

from scripts.trials.rig import wait_for
from stream_skel.kafka.homes import hashed_home
from stream_skel.kafka.unsaved import Unsaved
from tests.pipeline.behaviour import office
from tests.pipeline.behaviour.test_pages import ATTACKS
from tests.service.helpers import serve_all
from tests.service.one_machine import Site, lines_of

LIVE = office.merged(office.ordinary(32, 40), ATTACKS["beacon"], ATTACKS["stranger"])
LINES = LIVE.to_json(orient="records", lines=True, date_format="iso", date_unit="us").splitlines()
RUNS = list(pairwise([0, *LIVE.time.searchsorted(ATTACKS["stranger"].time[[5, 100]]), len(LIVE)]))
"""The service crashes just before the sweep has paged, and again after."""


@pytest.fixture
def model(tmp_path):
    office.watching().save(tmp_path / "net.skel")
    return tmp_path / "net.skel"


def assert_as_from_a_file(events):
    """Each partition has its own ids, and its own clock by which a source has gone."""

    def said(event):
        time = None if event["event"] == "inactive" else event["time"]
        return event["source"], event["event"], time, event["account"]

    expected = office.watching().observe(LIVE).events
    assert {"opened", "inactive"} <= {event["event"] for event in expected}
    assert sorted(map(said, events), key=str) == sorted(map(said, expected), key=str)


def has_decided(service, count):
    return service.metric("readings_total") >= count


def test_on_one_machine(model, tmp_path):
    with contextlib.closing(Site(tmp_path, model)) as site:
        for start, stop in RUNS:
            service = site.serve("--input", "-", "--snapshot-seconds", 3_600)
            service.popen.stdin.write("".join(f"{line}\n" for line in LINES[start:stop]).encode())
            service.popen.stdin.flush()
            wait_for(functools.partial(has_decided, service, stop - start), "the decisions")
            service.end(signal.SIGKILL)
        with site.serving():
            pass
    assert_as_from_a_file(lines_of(site.events))


@pytest.mark.usefixtures("long_replays")
def test_on_three_partitions(rigs, model, monkeypatch):
    monkeypatch.setattr(Unsaved, "make_some_urgent", lambda _: False)  # so a stop saves nothing
    rig, keys = rigs(model, 3), LIVE.host
    messages = [
        (hashed_home(k, 3), k.encode(), x.encode()) for k, x in zip(keys, LINES, strict=True)
    ]
    for start, stop in RUNS:
        serve_all(rig, messages[start:stop])
    assert_as_from_a_file(rig.values(rig.topics.events))
