"""One fault has one name, and every answer can be taken back."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor, storage
from stream_skel.errors import SkelError
from stream_skel.pipeline import commands as c
from stream_skel.pipeline.alerts import history
from stream_skel.pipeline.library.answers import Origin
from tests.alerts.plant import Plant, readings, seed

LEAK, SHORT, WEAR = {"pressure": -10, "flow": 5}, {"current": 12}, {"vibration": 12}


@pytest.fixture
def plant():
    return Plant(by=True)


def trouble(plant, pump="a", **moves):
    """An alert that lasts long enough for a proposal, and then ends."""
    (page,) = plant.play(400, pump, **moves)
    assert not plant.play(600, pump)
    return plant.monitor.alert(page["id"])


def classes(plant, pump="a"):
    """Each class but the seed's, as "proposed", "fault" or "healthy"."""
    return {
        entry["name"]: "proposed"
        if entry["status"] == "proposed"
        else "fault"
        if entry["alert"]
        else "healthy"
        for entry in plant.monitor.classes(pump)
        if entry["name"] != "class-1"
    }


def faults(plant):
    return [fault.name for fault in plant.monitor.faults]


def test_a_fault_that_comes_on_another_source_is_not_proposed_there(plant):
    first = trouble(plant, **LEAK)
    plant.monitor.mark_fault(first.id, "leak")

    (page,) = plant.play(400, "b", **LEAK)

    assert "proposed" not in [event["event"] for event in plant.outcome.events]
    assert classes(plant, "b") == {"leak": "fault"}
    assert not any(status.proposals for status in plant.monitor.sources)
    assert plant.monitor.apply(c.Show("leak", source="b")).classes[0]["size"] > 100
    assert page["fault"] == first.fault == plant.monitor.faults[0].id
    plant.monitor.undo(first.id)
    assert classes(plant, "b") == {"new-1": "proposed"}


def test_the_same_trouble_on_two_sources_is_one_proposal(plant):
    for pump, moves in [("a", LEAK), ("b", SHORT), ("b", LEAK)]:
        trouble(plant, pump, **moves)

    pending = [entry for entry in plant.monitor.classes() if entry["status"] == "proposed"]

    assert [entry["sources"] for entry in pending] == [{"a": "new-1", "b": "new-2"}, {"b": "new-1"}]
    plant.monitor.do(c.Accept("new-1", "leak", source="a"))
    assert classes(plant, "b") == {"new-1": "proposed", "leak": "fault"}


def ids(plant, pump):
    return {e["name"]: e["fault"] for e in plant.monitor.classes(pump) if e["alert"]}


def test_one_trouble_has_one_id_in_every_view_of_every_source(plant):
    seen = set()
    for pump in "ab":
        (page,) = plant.play(400, pump, **LEAK)
        (proposed,) = [e for e in plant.outcome.events if e["event"] == "proposed"]
        named = plant.outcome.decisions.label.notna() & (plant.outcome.decisions.label != "class-1")
        assert [id is not None for id in plant.outcome.fault_ids] == named.tolist()
        (status,) = plant.monitor.status(pump)
        seen |= {
            proposed["fault"],
            plant.monitor.alert(page["id"]).fault,
            *ids(plant, pump).values(),
        }
        seen |= {status.proposals[0]["fault"], *filter(None, plant.outcome.fault_ids)}
    (id,) = seen

    plant.monitor.do(c.Accept(id, "leak"))

    assert ids(plant, "a") == ids(plant, "b") == {"leak": id}
    plant.play(5, "b", **LEAK)
    assert (plant.outcome.decision.label, plant.outcome.fault_ids[-1]) == ("leak", id)


def test_an_answer_keeps_the_id_of_a_proposal_that_only_another_source_has(plant):
    there = trouble(plant, "b", **LEAK)
    (page,) = plant.play(10, **LEAK)
    assert classes(plant) == {}

    plant.monitor.mark_fault(page["id"], "leak")

    assert ids(plant, "b") == {"leak": there.fault}


def test_a_page_with_no_name_offers_the_likeliest(plant):
    plant.monitor.mark_fault(trouble(plant, **LEAK).id, "leak")

    pages = [plant.play(20, "b", pressure=-10, current=10), plant.play(20, **WEAR)]

    assert [(page["class"], page.get("likeliest")) for (page,) in pages] == [
        (None, ["leak"]),
        (None, None),
    ]
    assert "unknown readings (perhaps 'leak')" in pages[0][0]["message"]


def test_a_returning_fault_pages_by_its_name_though_its_first_readings_are_unsure(plant):
    first = trouble(plant, pressure=-12)
    plant.monitor.mark_fault(first.id, "leak")
    trouble(plant, "b", pressure=-12)

    pages = []
    for _ in range(10):
        pages += plant.play(20, "b", pressure=-12) + plant.play(300, "b")

    assert {(page["class"], page["fault"]) for page in pages} == {("leak", first.fault)}


def test_a_proposals_lone_readings_do_not_each_search_the_history(plant, monkeypatch):
    plant.monitor.mark_fault(trouble(plant, "b", **LEAK).id, "leak")
    for moves in (LEAK, WEAR, SHORT):
        trouble(plant, **moves)
    monkeypatch.setattr(history, "_DECODER", decoder := Mock(wraps=history._DECODER))
    labels = set()

    for _ in range(10):
        plant.play(1, **LEAK)
        labels.add(plant.outcome.decision.label)
        plant.play(200)

    assert labels == {"leak"}
    assert decoder.decode.call_count <= 3 + 10


def test_a_proposals_id_leads_to_the_fault_that_it_has_joined(plant):
    first, second = trouble(plant, **LEAK), trouble(plant, "b", **WEAR)
    for alert in (first, second):
        plant.monitor.mark_fault(alert.id, "leak")

    (shown,) = plant.monitor.apply(c.Show(second.fault)).classes

    assert (shown["name"], shown["fault"]) == ("leak", first.fault)


def test_a_proposal_gets_the_same_id_however_its_readings_are_cut():
    """These two would found faults with different ids, and the later source is judged first."""
    whole, cut = Plant(by=True), Plant(by=True)
    first = whole.readings(300, "b", pressure=-10, flow=5)
    second = whole.readings(300, "a", pressure=-10, flow=2)
    table = pd.concat([whole.readings(1, "a"), first, second])

    whole.observe(table)
    decided = []
    for start in range(0, len(table), 7):
        cut.observe(table[start : start + 7])
        decided += cut.outcome.fault_ids

    assert ids(whole, "a") == ids(whole, "b") == ids(cut, "a")
    assert whole.outcome.fault_ids == decided


def test_a_name_reaches_a_proposal_of_the_fault_that_has_no_alert(plant):
    for pump in "ab":
        trouble(plant, pump, **LEAK)
    plant.monitor.fleet.changing("b").alerts.ledger.history.packed.clear()

    plant.monitor.do(c.Accept("new-1", "leak", source="a"))

    assert classes(plant, "b") == {"leak": "fault"}


def test_a_proposal_is_dismissed_everywhere_by_its_id_but_made_healthy_on_one_source(plant):
    (id,) = {trouble(plant, pump, **LEAK).fault for pump in "ab"}

    with pytest.raises(SkelError, match="one source only"):
        plant.monitor.do(c.Merge(id, "class-1"))
    plant.monitor.do(c.Dismiss(id))

    assert classes(plant, "a") == classes(plant, "b") == {}
    plant.monitor.undo(plant.monitor.answers[-1].id)
    assert ids(plant, "a") == ids(plant, "b") == {"new-1": id}


def test_a_proposal_that_is_dismissed_and_returns_is_the_same_fault(plant):
    (id,) = {trouble(plant, pump, **SHORT).fault for pump in "ab"}
    plant.monitor.do(c.Dismiss("new-1", source="a"))

    assert trouble(plant, **SHORT).fault == id


def test_a_trouble_that_shares_only_its_worst_sensor_is_another_fault(plant):
    alone = trouble(plant, pressure=-300)
    wider = trouble(plant, "b", pressure=-300, flow=12, current=-12, vibration=12)

    plant.monitor.mark_fault(alone.id, "test run")

    assert alone.fault != wider.fault
    assert classes(plant, "b") == {"new-1": "proposed"}


@pytest.mark.parametrize("moves, name", [({"pressure": -12, "flow": 5}, "leak"), (SHORT, "new-1")])
def test_a_name_reaches_another_sources_alert_of_that_proposal_unless_it_is_unlike(
    plant, moves, name
):
    here, there = trouble(plant, pressure=-12), trouble(plant, "b", **moves)
    assert here.fault != there.fault
    plant.monitor.fleet.changing("b").classifier.identify("new-1", Origin(here.fault))

    plant.monitor.mark_fault(here.id, "leak")

    assert [plant.monitor.alert(there.id).label] == list(classes(plant, "b")) == [name]


@pytest.mark.parametrize("leak", ["leak", 0, False])
def test_a_source_tells_its_labelled_faults_apart_by_their_skeletons(plant, leak):
    faults = [("a", leak, -32), ("b", leak, -40), ("a", "burst", -40)]
    tables = [readings(plant.rng, 2000, 200, p, pressure=m).assign(y=y) for p, y, m in faults]
    table = pd.concat([seed(by=True).assign(y="ok"), *tables]).drop(columns="time")
    monitor = Monitor.bootstrap(table, "pump", "y", "ok")

    monitor.observe(plant.readings(200, pressure=-40))

    assert monitor.alert("a/alert-1").label == "burst"
    assert monitor.alert("a/alert-1").likeliest[0] == leak


@pytest.mark.parametrize("leak", ["leak", 0, False])
def test_an_answer_does_not_name_a_proposal_that_had_few_of_a_labelled_faults_readings(plant, leak):
    leaking = readings(plant.rng, 2000, 200, "a", **LEAK).assign(y=leak)
    table = pd.concat([seed(by=True).assign(y="ok"), leaking])
    plant.monitor = Monitor.bootstrap(table, "pump", "y", "ok")
    worn = trouble(plant, **WEAR)
    (page,) = plant.play(200, **LEAK) + plant.play(1, **WEAR) + plant.play(200, **LEAK)

    plant.monitor.mark_fault(page["id"], "seal")

    assert plant.monitor.alert(page["id"]).fault != worn.fault
    assert classes(plant)[worn.label] == "proposed"


@pytest.mark.parametrize("draw", range(3))
def test_a_fault_in_a_text_feature_is_known_by_its_value(draw):
    rng = np.random.default_rng(draw)

    def table(start, count, pump, mode=None):
        modes = mode or rng.choice(["run", "idle"], count)
        return readings(rng, start, count, pump).assign(mode=modes)

    monitor = Monitor.bootstrap(pd.concat(table(0, 800, pump) for pump in "abc"), by="pump")
    monitor.observe(table(1000, 300, "a", "E1"))
    monitor.mark_fault("a/alert-1", "jam")

    monitor.observe(pd.concat([table(2000, 300, "b", "E1"), table(3000, 300, "c", "E2")]))

    assert [monitor.alert(f"{pump}/alert-1").label for pump in "bc"] == ["jam", "new-1"]


def test_an_inherited_alert_keeps_its_fault_and_joins_no_later_proposal(plant):
    old = trouble(plant, **WEAR)
    plant.monitor = Monitor.bootstrap(seed(by=True), by="pump", inherit=plant.monitor)

    plant.monitor.do(c.Accept(trouble(plant, **LEAK).label, "leak", source="a"))

    kept = plant.monitor.alert(old.id)
    assert (kept.label, kept.fault) == (old.label, old.fault)


def test_a_named_fault_is_not_proposed_by_the_model_that_new_sources_share(plant):
    plant.monitor = Monitor.bootstrap(
        pd.concat(readings(plant.rng, 0, 1000, pump) for pump in "acd"), by="pump"
    )
    plant.monitor.mark_fault(trouble(plant, **SHORT).id, "short")

    (page,) = plant.play(30, "z") + plant.play(100, "z", **SHORT)

    assert plant.monitor.alert(page["id"]).label == "short"
    assert "proposed" not in [event["event"] for event in plant.outcome.events]
    for _ in range(2):  # as it warms up, and once it has a normal of its own
        assert {entry["status"] for entry in plant.monitor.classes()} == {"known"}
        plant.play(1000, "z")


def test_a_merge_takes_a_fault_that_a_source_only_recognised_and_a_faults_id(plant):
    plant.monitor.mark_fault(trouble(plant, **SHORT).id, "short")
    trouble(plant, "b", **SHORT)
    other = trouble(plant, **WEAR)

    plant.monitor.do(c.Merge("short", "class-1", source="b"))
    plant.monitor.do(c.Merge(other.label, plant.monitor.faults[0].id, source="a"))

    assert (classes(plant), classes(plant, "b")) == ({"short": "fault"}, {})
    assert not plant.play(300, "b", **SHORT)


def test_a_fault_that_the_seeds_labels_taught_one_source_is_known_on_another(plant):
    leaking = readings(plant.rng, 2000, 200, "a", **LEAK).assign(state="leak")
    table = pd.concat([seed(by=True).assign(state="ok"), leaking])
    plant.monitor = Monitor(Monitor.bootstrap(table, "pump", "state", "ok").parts())

    here, there, other = trouble(plant, **LEAK), trouble(plant, "b", **LEAK), trouble(plant, **WEAR)

    assert (here.label, there.label, other.label) == ("leak", "leak", "new-1")
    assert here.fault == there.fault == plant.monitor.faults[0].id
    assert not plant.monitor.answers
    plant.monitor = Monitor.bootstrap(seed(by=True), by="pump", inherit=plant.monitor)
    assert trouble(plant, "b", **LEAK).label == "leak"


def test_a_name_that_was_typed_holds_when_its_rename_is_taken_back(plant):
    plant.monitor.mark_fault(trouble(plant, **LEAK).id, "leak")
    other = trouble(plant, "b", **WEAR)
    plant.monitor.do(c.RenameFault("leak", "seal"))
    renamed = plant.monitor.answers[-1].id
    plant.monitor.do(c.Accept(other.label, "leak", source="b"))

    plant.monitor.undo(renamed)

    assert (faults(plant), classes(plant, "b")) == (["leak"], {"leak": "fault"})


def test_a_fault_keeps_its_id_when_it_is_renamed(plant):
    alert = trouble(plant, **LEAK)
    plant.monitor.do(c.Accept(alert.label, "leak", source="a"))

    plant.monitor.do(c.RenameFault("leak", "seal"))

    assert {entry["fault"] for entry in plant.monitor.classes("a")} == {None, alert.fault}
    assert plant.monitor.alert(alert.id).fault == alert.fault


def test_undoing_a_close_leaves_the_name(plant):
    (page,) = plant.play(400, **LEAK)
    plant.monitor.mark_fault(page["id"], "leak")
    plant.monitor.close(page["id"])

    plant.monitor.undo(page["id"])

    assert classes(plant) == {"leak": "fault"}
    assert [page["class"] for page in plant.play(100, **LEAK)] == ["leak"]


def test_undoing_a_close_leaves_a_false_alarm_one(plant):
    alert = trouble(plant, **LEAK)
    plant.monitor.mark_normal(alert.id)
    plant.monitor.close(alert.id)

    plant.monitor.undo(alert.id)

    assert not plant.play(400, **LEAK)


def test_a_corrected_name_changes_everywhere_but_where_someone_gave_the_old_one(plant):
    here, there, other = trouble(plant, **LEAK), trouble(plant, "b", **LEAK), trouble(plant, **WEAR)
    plant.monitor.mark_fault(here.id, "laek")
    plant.monitor.mark_fault(other.id, "laek")

    plant.monitor.mark_fault(here.id, "leak")

    labels = [plant.monitor.alert(alert.id).label for alert in (here, there, other)]
    assert labels == ["leak", "leak", "laek"]
    assert classes(plant) == {"leak": "fault", "laek": "fault"}


def test_an_undo_is_listed_and_happens_once(plant):
    alert = trouble(plant, **LEAK)
    plant.monitor.mark_fault(alert.id, "leak", who="ana")
    closed = plant.monitor.close(alert.id, who="ana")[0]["answer_id"]

    plant.monitor.undo(closed, who="bo")

    with pytest.raises(SkelError, match="Already undone by bo at 20"):
        plant.monitor.undo(closed, who="cy")
    steps = plant.monitor.alert(alert.id).answers
    assert [(s.kind, s.who, s.stands) for s in steps] == [
        ("fault", "ana", True),
        ("close", "ana", False),
        ("undo", "bo", True),
    ]
    assert steps[-1].undoes == (closed,) and steps[-1].when
    assert [each.undone_by for each in plant.monitor.answers] == [None, steps[-1].id, None]


def test_an_undo_can_be_undone_after_its_readings_are_gone(plant):
    alert = trouble(plant, **LEAK)
    plant.monitor.mark_normal(alert.id)
    plant.monitor.undo(alert.id)
    for _ in range(3):
        trouble(plant, **WEAR)

    plant.monitor.undo(plant.monitor.answers[-1].id)

    assert not plant.play(400, **LEAK)


def test_a_fault_treated_as_healthy_stops_paging_until_that_is_taken_back(plant):
    plant.monitor.mark_fault(trouble(plant, **LEAK).id, "leak")
    trouble(plant, "b", **LEAK)

    plant.monitor.do(c.Flag("leak", False, source="a"))
    assert not plant.play(300, **LEAK) + plant.play(300, "b", **LEAK)
    assert (faults(plant), classes(plant), classes(plant, "b")) == ([], {"leak": "healthy"}, {})

    plant.monitor.do(c.Flag("leak", True, source="a"))
    pages = plant.play(300, **LEAK) + plant.play(300, "b", **LEAK)
    assert [plant.monitor.alert(page["id"]).label for page in pages] == ["leak", "leak"]


def test_a_forgotten_class_does_not_page_under_its_name(plant):
    plant.monitor.mark_fault(trouble(plant, **LEAK).id, "leak")
    later = trouble(plant, **LEAK)

    plant.monitor.do(c.Forget("leak", source="a"))

    assert trouble(plant, **LEAK).label == plant.monitor.alert(later.id).label == "new-1"


def test_a_merge_into_a_healthy_class_is_foretold_and_taken_back_whole(plant):
    trouble(plant, **SHORT)
    (page,) = plant.play(400, **WEAR)
    merge, before, parts = (
        c.Merge("new-2", "class-1", source="a"),
        classes(plant),
        plant.monitor.parts(),
    )

    effects = plant.monitor.preview(merge)

    assert effects == [
        f"a: alert {page['id']} marked normal",
        "a: the proposal 'new-2' joins the healthy class 'class-1'",
    ]
    assert plant.monitor.parts() == parts
    plant.monitor.do(merge)
    assert classes(plant) == {"new-1": "proposed"}
    plant.monitor.do(c.Forget("new-2", source="a"))
    assert classes(plant) == before
    assert plant.monitor.alert(page["id"]).answer is None
    assert plant.play(100, **WEAR)


def test_flagging_a_healthy_class_and_back_leaves_a_false_alarm_one(plant):
    alert = trouble(plant, **LEAK)
    plant.monitor.mark_normal(alert.id)

    for on in (True, False):
        plant.monitor.do(c.Flag("class-1", on, source="a"))

    assert plant.monitor.alert(alert.id).answer.kind == "normal"
    assert not plant.play(400, **LEAK)


def test_faults_are_merged_only_when_that_is_asked_for(plant):
    there = trouble(plant, "b", **LEAK)
    plant.monitor.mark_fault(there.id, "seal leak")
    plant.monitor.do(c.Accept(trouble(plant, **WEAR).label, "valve stuck", source="a"))

    with pytest.raises(SkelError, match=r"taken by another fault.*`merge`"):
        plant.monitor.do(c.Rename("valve stuck", "seal leak", source="a"))

    plant.monitor.do(c.Merge("valve stuck", "seal leak", source="a"))
    assert (faults(plant), classes(plant)) == (["seal leak"], {"seal leak": "fault"})
    plant.monitor.do(c.Forget("valve stuck", source="a"))
    assert classes(plant) == {"valve stuck": "fault"}
    assert plant.monitor.alert(there.id).label == "seal leak"


def test_a_forgotten_rename_does_not_return(plant):
    alert = trouble(plant, **WEAR)
    accept = c.Accept(alert.label, "wear", source="a")

    for step in [accept, c.Rename("wear", "rub", source="a"), c.Forget("rub", source="a"), accept]:
        plant.monitor.do(step)

    assert plant.monitor.alert(alert.id).label == "wear"
    assert (faults(plant), classes(plant)) == (["wear"], {"wear": "fault"})


@pytest.mark.parametrize("name", ["1.0", "TRUE", "N/A", "null", "007"])
def test_a_typed_name_stays_as_typed(plant, name):
    alert = trouble(plant, **WEAR)

    plant.monitor.mark_fault(alert.id, name)

    assert plant.monitor.alert(alert.id).label == name
    assert plant.monitor.apply(c.Show(name, source="a")).classes[0]["name"] == name


@pytest.mark.parametrize("verb", [c.Accept, c.Rename, c.Merge])
def test_a_proposal_that_a_colleague_has_merged_is_not_named(plant, verb):
    proposal = trouble(plant, **WEAR).label
    plant.monitor.do(c.Merge(proposal, "class-1", source="a"))

    assert "merged into 'class-1'" in plant.monitor.apply(verb(proposal, "wear", source="a")).error


def test_an_answer_on_a_view_that_is_out_of_date_is_refused(plant):
    alert, other = trouble(plant, **WEAR), trouble(plant, "b", **LEAK)
    seen = plant.monitor.apply(c.ShowAlert(alert.id)).seen
    plant.monitor.mark_fault(alert.id, "wear", who="ana")

    refusal = plant.monitor.apply(c.MarkNormal(alert.id, seen=seen)).error

    assert "out of date: alert a/alert-1 named 'wear' by ana" in refusal
    assert plant.monitor.apply(c.MarkNormal(other.id, seen=seen)).error is None


def test_a_false_alarm_is_refused_if_a_colleague_has_just_named_its_proposal(plant):
    alert = trouble(plant, **WEAR)
    plant.monitor.do(c.Accept(alert.label, "wear", source="a"))

    assert "out of date" in plant.monitor.apply(c.MarkNormal(alert.id, seen=0)).error


def test_a_preview_follows_each_class_and_open_alert_to_its_new_name(plant):
    alert = trouble(plant, **LEAK)
    plant.monitor.mark_fault(alert.id, "laek")
    plant.play(400, "b", **LEAK)

    assert plant.monitor.preview(c.MarkFault(alert.id, "leak")) == [
        "a: alert a/alert-1 named 'leak'",
        "a: the fault 'laek' becomes the fault 'leak'",
        "b: alert b/alert-1 is then called 'leak'",
        "b: the fault 'laek' becomes the fault 'leak'",
    ]


def test_a_false_alarm_and_its_preview_decode_no_other_source(plant):
    alert = trouble(plant, **LEAK)
    parts = plant.monitor.parts()
    monitor = Monitor(parts | {"source:b": parts["source:b"][:-1]})  # which cannot be decoded

    assert monitor.preview(c.MarkNormal(alert.id)) and monitor.mark_normal(alert.id)


def test_two_merged_proposals_are_set_apart_by_their_own_sensor(plant):
    first, second = trouble(plant, current=12), trouble(plant, current=-12)

    plant.monitor.do(c.Merge(first.label, second.label, source="a"))

    (apart,) = [entry["apart"] for entry in plant.monitor.classes("a") if entry["alert"]]
    assert [name for name, size in apart.items() if abs(size) > 3] == ["current"]


def test_a_fault_that_labels_taught_is_renamed_on_every_source(plant):
    table = seed(True).assign(y="ok")
    is_leak = table.index >= 800
    table.loc[is_leak, "pressure"] -= 40
    table.loc[is_leak, "y"] = "leak"
    plant.monitor = Monitor.bootstrap(table, by="pump", label="y", normal="ok")
    (before,) = plant.monitor.faults

    plant.monitor.do(c.Rename("leak", "seal", source="a"))

    assert [(f.name, f.id) for f in plant.monitor.faults] == [("seal", before.id)]
    assert classes(plant, "b") == {"ok": "healthy", "seal": "fault"}
    plant.monitor.undo(plant.monitor.answers[-1].id)
    assert classes(plant, "b") == classes(plant) == {"ok": "healthy", "leak": "fault"}


def test_an_inherited_name_can_be_taken_back(plant):
    alert = trouble(plant, **LEAK)
    plant.monitor.mark_fault(alert.id, "leak")
    plant.monitor = Monitor.bootstrap(seed(True)[100:], by="pump", inherit=plant.monitor)
    assert classes(plant) == {"leak": "fault"}

    plant.monitor.undo(alert.id)

    assert "leak" not in [*faults(plant), *classes(plant), trouble(plant, **LEAK).label]


def test_a_wider_trouble_gets_no_old_name_even_on_the_source_that_had_the_fault(plant):
    plant.monitor.mark_fault(trouble(plant, pressure=-12).id, "leak")

    labels = [trouble(plant, pump, pressure=-12, flow=4.5).label for pump in "ab"]

    assert labels == ["new-2", "new-1"]


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize("named_first", [False, True])
def test_a_named_proposal_has_its_name_and_id_before_its_alert_opens(plant, named_first, size):
    first = trouble(plant, **LEAK)
    if not named_first:
        trouble(plant, "b", **LEAK)
    plant.monitor.mark_fault(first.id, "leak")
    if named_first:
        trouble(plant, "b", **LEAK)
    table, seen, early = plant.readings(40, "b", **LEAK), set(), 0

    for at in range(0, len(table), size):
        outcome = plant.monitor.observe(table[at : at + size])
        seen |= set(zip(outcome.decisions.label, outcome.fault_ids, strict=True))
        early += np.count_nonzero(~outcome.decisions.alerting)

    assert early and seen == {("leak", first.fault)}


@pytest.mark.parametrize("is_earlier", [False, True])
def test_an_earlier_releases_export_has_the_leeway_of_its_model(plant, is_earlier):
    plant.monitor.mark_fault(trouble(plant, **LEAK).id, "leak")
    document = storage.decode(plant.monitor.fleet.library.lessons().to_bytes(), "The export")
    if is_earlier:
        del document["faults"]["examples"][0]["is_rough"]
    other = Plant(by=True)

    other.monitor.do(c.ImportFaults(storage.encode(document)))

    library = other.monitor.fleet.library
    assert [example.is_rough for example in library.lessons().examples] == [is_earlier]
    assert library.answered == {"leak": not is_earlier}
