"""Random answers, played on anything that takes commands and readings."""

import pandas as pd

from stream_skel import Monitor
from stream_skel.pipeline import commands as c
from stream_skel.pipeline.class_answers import is_numbered
from tests.alerts.plant import readings, seed

TROUBLES = [{"pressure": -12, "flow": 6}, {"current": 14}, {"vibration": 14}]
LABELLED = {"jam": {"flow": -14}, 0: {"pressure": 14}}
"""Further troubles, by the labels that their readings may come with."""
PROPOSED = [*TROUBLES, LABELLED["jam"]]
NAMES = ["leak", "wear", "arc", "rub"]
DECIDED = ("label", "status", "alerting", "fault_id")


def some_readings(rng):
    """The arguments of `Story.feed`."""
    choices = [*((None, trouble) for trouble in [*TROUBLES, None]), *LABELLED.items()]
    label, trouble = choices[rng.integers(len(choices))]
    return {"pump": "ab"[rng.integers(2)], "trouble": trouble, "length": 100, "label": label}


def seeded():
    """Any label but that of its one class is a fault's."""
    return Monitor.bootstrap(seed(by=True).assign(y="class-1"), "pump", "y", "class-1")


class Story:
    """`site` has `send(command)`, which gives a result, and `feed(table)`, which gives the ids
    of the pages and the decisions as in the JSON."""

    def __init__(self, site, rng):
        self.site, self.rng, self.clock = site, rng, 100_000
        self.labelled = set()

    def feed(self, pump, trouble=None, length=300, label=None):
        """A trouble or none, and then enough healthy readings for its alert to end."""
        parts = [(length, trouble, label)] * (trouble is not None) + [(450, {}, None)]
        tables = []
        self.labelled |= set() if label is None else {(pump, label)}
        for count, moves, given in parts:
            tables.append(readings(self.rng, self.clock, count, pump, **moves))
            tables[-1]["y"] = pd.Series([given] * count, dtype=object)
            self.clock += count
        return self.site.feed(pd.concat(tables))

    def begin(self):
        for pump in "ab":
            for trouble in PROPOSED:
                self.feed(pump, trouble)
        self.alerts = [alert.id for alert in self.site.send(c.ListAlerts()).alerts]

    def some_answer(self, rng, undos=True):
        def one(choices):
            return choices[rng.integers(len(choices))]

        pump, alert, name = one("ab"), one(self.alerts), one(NAMES)
        listed = self.site.send(c.List(source=pump)).classes
        names, id = [entry["name"] for entry in listed], one(listed)["fault"] or name
        it, other = one([each for each in names if each != "class-1"] or names), one(names)
        choices = [
            *[c.MarkFault(alert, name)] * 3,
            c.MarkNormal(alert),
            c.Close(alert),
            c.Accept(it, name, source=pump),
            c.Accept(id, name),
            c.Rename(it, name, source=pump),
            c.Merge(it, other, source=pump),
            c.RenameFault(name, one(NAMES)),
        ]
        if undos:  # these mean other answers, and so would mean something else in a twin
            given = [each.id for each in self.site.send(c.ListAnswers()).answers]
            choices += [c.Undo(alert), c.Undo(one(given or [alert])), c.ForgetFault(name)]
            choices += [c.Forget(it, source=pump), c.Flag(it, bool(rng.integers(2)), source=pump)]
            choices += [c.Dismiss(it, source=pump), c.Dismiss(id)]
        return one(choices)

    def check_views(self):
        """Alerts, classes, sources and the library use the same names and ids."""
        send = self.site.send
        faults, alerts = send(c.ListFaults()).faults, send(c.ListAlerts()).alerts
        ids, old = {f.name: f.id for f in faults}, {name for f in faults for name in f.aliases}
        classes = [entry for pump in "ab" for entry in send(c.List(source=pump)).classes]
        for entry in classes:
            if entry["alert"] and entry["status"] == "known" and not is_numbered(entry["name"]):
                assert entry["fault"] == ids[entry["name"]]
        others = {entry["name"] for entry in classes}
        for alert in alerts:
            assert alert.label not in old - others
            if alert.label in ids and alert.label not in others:
                assert alert.fault == ids[alert.label]
            elif not (alert.label is None or is_numbered(alert.label) or alert.answer):
                assert alert.label in others
        for status in send(c.ListSources()).sources:
            own = [e for e in classes if (e["source"], e["status"]) == (status.name, "proposed")]
            pending = [(each["name"], each["fault"]) for each in status.proposals]
            assert pending == [(entry["name"], entry["fault"]) for entry in own]
            assert {fault for _, fault in pending}.isdisjoint(ids.values())
        assert len(set(ids.values())) == len(ids)

    def probe(self):
        """The names of the faults, and what each trouble pages as on each source.

        `decisions` then has what was decided of each of those readings.
        """
        found = [{fault.name for fault in self.site.send(c.ListFaults()).faults}]
        self.decisions = []
        for pump in "ab":
            for trouble in [*TROUBLES, *LABELLED.values()]:
                pages, decisions = self.feed(pump, trouble, 100)
                self.decisions += [tuple(map(each.get, DECIDED)) for each in decisions]
                labels = [self.site.send(c.ShowAlert(id)).alerts[0].label for id in pages]
                found.append([None if is_numbered(label) else label for label in labels])
        return found


def with_and_without(make_story, rng, steps=4):
    """Two stories that differ in one answer, which the first takes back at the end."""
    first, twin = make_story(), make_story()
    for story in (first, twin):
        story.begin()

    def play(command, stories):
        """Gives the ids of the answers that it made."""
        before = first.site.send(c.ListAnswers()).answers
        first.site.send(command)
        new = first.site.send(c.ListAnswers()).answers[len(before) :]
        for story in stories if new else ():
            story.site.send(command)
        fed = some_readings(rng)
        for story in (first, twin):
            story.feed(**fed)
            story.check_views()
        return [each.id for each in new]

    play(c.MarkFault(first.alerts[-1], NAMES[0]), [twin])
    for _ in range(steps):
        command = first.some_answer(rng)
        if isinstance(command, c.Undo) and command.id.startswith("answer-"):
            command = c.Undo(first.alerts[0])  # the twin's answers have other ids
        play(command, [twin])
    extra = []
    while not extra:
        command = first.some_answer(rng, undos=False)
        extra = play(command, [])
    for _ in range(steps // 2):
        later = first.some_answer(rng, undos=False)
        if twin.site.send(c.Preview((later,))).error is None:  # or it needs the extra answer
            play(later, [twin])
    assert first.site.send(c.Undo(extra[0])).error is None
    first.check_views()
    return [(story.probe(), story.decisions) for story in (first, twin)]
