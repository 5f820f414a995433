import math

import numpy as np
import pytest

from stream_skel.model.records import Decisions
from stream_skel.pipeline import alerts
from stream_skel.pipeline.seeding import seed_pipeline
from tests.pipeline.streams import COLUMNS, LEAK, decisions, feed, kinds, noise, single


def slow_alerting(flagged, status, novelty):
    evidence, answers, hold = [0.0], [False], 0
    for flag, code, strangeness in zip(flagged, status, novelty, strict=True):
        step = alerts._FALL * math.log(min(strangeness, 1))
        step += alerts._RISE * math.log(max(strangeness, 1)) + alerts._FLAGGED if flag else 0
        step = alerts._NAMED if flag and code == 0 else np.clip(step, -alerts._MOST, alerts._MOST)
        evidence.append(np.clip(evidence[-1] + step, 0, alerts._CEILING))
        if answers[-1]:
            answers.append(evidence[-1] > 0 or max(evidence[-hold:]) >= alerts._OPENS_AT)
            continue
        opens = evidence[-1] >= alerts._OPENS_AT
        if opens:
            flapping = hold and any(answers[-int(alerts._FLAPPING * hold) :])
            hold = int(min(2 * hold, alerts._LONGEST_HOLD) if flapping else alerts._FIRST_HOLD)
        answers.append(opens)
    return answers[1:]


def test_the_kernel_agrees_with_its_slow_twin():
    rng, n = np.random.default_rng(0), 50_000
    flagged = rng.random(n) < np.repeat(rng.random(n // 100) ** 8, 100)
    status, novelty = (
        rng.integers(3, size=n).astype(np.int8),
        rng.lognormal(2 * flagged - 1, 1.5, n),
    )
    made = Decisions(np.zeros(n, int), [None], status, novelty, flagged, np.ones((n, 3)), [])
    alerting = np.zeros(n, bool)

    told = list(alerts.Alerts(None, COLUMNS, None).update(made, alerting, lambda i: {"row": i}))

    assert alerting.tolist() == slow_alerting(flagged, status, novelty)
    assert [row for row, _ in told] == np.flatnonzero(np.diff(alerting, prepend=False)).tolist()
    assert len(told) > 20


def test_a_fault_is_one_episode_that_names_its_feature():
    rows = noise(1_000, 1)
    rows[300:700] += LEAK

    outcome = feed(single(), rows)

    opened, resolved = kinds(outcome, "opened", "resolved")
    assert (opened.kind, resolved.kind, resolved.id) == ("opened", "resolved", opened.id)
    assert 300 <= opened.at["row"] < 305
    assert 700 <= resolved.at["row"] < 780
    assert resolved.opened_at == opened.at
    assert opened.features["flow"] > 0.9
    assert resolved.label == "new-1"
    rows_alerting = [decision["row"] for decision in decisions(outcome, "alerting")]
    assert rows_alerting == list(range(opened.at["row"], resolved.at["row"]))
    assert resolved.readings == len(rows_alerting)


@pytest.mark.parametrize("options", [{}, {"smoothed": COLUMNS}, {"rates": COLUMNS}])
def test_a_scattered_tail_and_lone_spikes_open_nothing(options):
    rows = noise(30_000, 1)
    rows[::500, 0] = 1e6

    outcome = feed(single(**options), rows)

    assert (outcome.status[::500] != 0).all()
    assert not outcome.alerting.any()


@pytest.mark.parametrize("options", [{}, {"smoothed": COLUMNS}, {"rates": COLUMNS}])
def test_a_flagrant_burst_of_four_opens_an_alert(options):
    rows = noise(200, 1)
    rows[100:104, 1] = 500

    (opened,) = kinds(feed(single(**options), rows), "opened")

    assert 100 < opened.at["row"] < 104


@pytest.mark.parametrize(("normal", "expected"), [("ok", ["leak"]), (None, [])])
def test_a_seed_class_alerts_only_beside_a_normal_one(normal, expected):
    rows = np.vstack([noise(400), noise(200, 1, LEAK)])
    pipeline = seed_pipeline(rows, COLUMNS, ["ok"] * 400 + ["leak"] * 200, normal=normal)

    outcome = feed(pipeline, noise(100, 2, LEAK))

    assert [event.label for event in kinds(outcome, "opened")] == expected


def test_a_class_that_labels_bring_later_alerts_beside_a_normal_one():
    pipeline = single()
    feed(pipeline, noise(200, 1, LEAK), labels=["leak"] * 200)
    feed(pipeline, noise(200, 2))

    (opened,) = kinds(feed(pipeline, noise(100, 3, LEAK)), "opened")

    assert opened.label == "leak"


def test_a_fault_that_comes_and_goes_settles_into_one_episode():
    rows = noise(10_000, 1)
    rows[np.arange(10_000) % 70 < 10] += LEAK

    assert len(kinds(feed(single(), rows), "opened")) <= 4


def test_an_open_alert_keeps_its_class_until_a_better_known_one_comes():
    names = [None, "new-1", "new-2", "leak"]

    def classes(codes):
        codes = np.repeat([*codes, 0], 30)
        flagged = np.arange(len(codes)) < len(codes) - 30
        status, novelty = np.array([2, 1, 1, 0], np.int8)[codes], np.where(flagged, 99, 0.1)
        made = Decisions(codes, names, status, novelty, flagged, np.ones((len(codes), 3)), [])
        told = alerts.Alerts(None, COLUMNS, None).update(made, flagged.copy(), lambda _: {})
        return [event.label for _, event in told]

    assert classes([0, 1, 2]) == [None, "new-1"]
    assert classes([2, 3, 1]) == ["new-2", "leak"]
