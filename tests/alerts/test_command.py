import json

import pytest

from stream_skel import Monitor
from stream_skel.cli import main
from tests.alerts.plant import Plant, time


@pytest.fixture
def alerts(tmp_path, capsys):
    """Runs `stream-skel alerts` on a fleet with a past alert on pump a and an open one on b."""
    plant, path = Plant(by=True), tmp_path / "fleet.skel"
    plant.play(100)
    plant.incident(pressure=-10)
    plant.play(100, "b", current=9)
    plant.monitor.save(path)

    def run(*words, status=0, model=path):
        assert main(["alerts", *map(str, words), "--model", str(model)]) == status
        said = capsys.readouterr()
        return said.out or said.err

    run.path = path
    return run


def test_list_and_show(alerts):
    _, newer, older = alerts("list").splitlines()
    shown = alerts("show", "a/alert-1")

    assert newer.split()[0] == "b/alert-1" and " open " in newer
    assert time(100_100)[:-2] in older and "pressure" in older
    assert [a["id"] for a in json.loads(alerts("list", "--open", "--json"))] == ["b/alert-1"]
    assert len(alerts("list", "--limit", 1).splitlines()) == 2
    assert "The limit is -1" in alerts("list", "--limit", -1, status=1)
    assert "pressure is " in shown and time(100_090) in shown


def test_show_offers_the_likeliest_names(alerts):
    alerts("fault", "b/alert-1", "short")
    plant = Plant(by=True)
    plant.monitor = Monitor.load(alerts.path)
    (page,) = plant.play(100, current=9, flow=9)
    plant.monitor.save(alerts.path)

    assert ["likeliest", "short"] in map(str.split, alerts("show", page["id"]).splitlines())


def test_answers_are_saved_with_who_gave_them_and_can_be_taken_back(alerts):
    alerts("fault", "a/alert-1", "leak\x1b", "--who", "ana")
    alerts("close", "b/alert-1")

    assert "fault leak\\x1b by ana at 20" in alerts("list")
    assert "no such alerts" in alerts("list", "--unanswered")
    assert "no longer named" in alerts("undo", "a/alert-1")
    assert "marked normal" in alerts("normal", "a/alert-1")
    assert "There is no alert 'c/alert-1'" in alerts("normal", "c/alert-1", status=1)


def test_a_dry_run_changes_nothing_and_any_listed_answer_can_be_taken_back(alerts):
    before = alerts.path.read_bytes()
    assert "alert b/alert-1 marked normal" in alerts("normal", "b/alert-1", "--dry-run")
    assert alerts.path.read_bytes() == before

    alerts("fault", "a/alert-1", "leak")
    alerts("close", "a/alert-1")
    named = json.loads(alerts("answers", "--json"))[-1]["id"]

    assert "no longer named 'leak'" in alerts("undo", named)
    assert "Already undone" in alerts("undo", named, status=1)
    assert "taken back: alert a/alert-1 named" in alerts("answers")


def test_a_late_label_reaches_another_model_through_a_file(alerts, tmp_path):
    other, library = Plant(), tmp_path / "faults.skel"
    other.monitor.save(tmp_path / "other.skel")

    alerts("label", "leak", "--source", "a", "--from", time(100_000), "--to", time(100_300))
    alerts("library", "export", library)
    alerts("library", "import", library, model=tmp_path / "other.skel")

    assert "pressure lower" in alerts("library", "list")
    other.monitor = Monitor.load(tmp_path / "other.skel")
    assert other.incident(pressure=-7).label == "leak"


def test_a_model_is_never_taken_for_a_library(alerts):
    assert "is no library" in alerts("library", "export", alerts.path, status=1)
    assert "not a library" in alerts("library", "import", alerts.path, status=1)
