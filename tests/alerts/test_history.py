import numpy as np

from stream_skel import storage
from stream_skel.pipeline.alerts.recorder import SLOTS, STRIDES, Recorder
from stream_skel.pipeline.alerts.tuning import TUNING
from tests.alerts.scripted import LEVEL, departures, play, stage, stretch


def slow_record(made):
    """The rows at which trouble starts or ends, and the value that each kept reading shows."""
    troubled = np.vstack([np.zeros(3, bool), made.trouble != 0])
    edges = np.flatnonzero((troubled[1:] != troubled[:-1]).any(1)).tolist()
    kept = {}
    for stride, slots in [(STRIDES[3], SLOTS), (STRIDES[2], SLOTS), (1, 2 * SLOTS)]:
        for row in range(0, len(made), stride)[-slots:]:
            columns = made.actual[max(row - stride + 1, 0) : row + 1].T
            kept[row] = [next((v for v in c[::-1] if not np.isnan(v)), np.nan) for c in columns]
    return edges, dict(sorted(kept.items()))


def test_the_recorder_agrees_with_its_slow_twin():
    rng = np.random.default_rng(0)
    table = rng.normal(0, 0.4, (20_000, 3))
    table[rng.random(table.shape) < [0, 0.5, 0.98]] = np.nan
    made, recorder, edges, row = stretch(table), Recorder(3), [], 0

    while row < len(made):
        row, changed = recorder.record(made, made.times, np.zeros((0, 0)), row, len(made))
        edges += [row] if changed else []
        row += 1

    slow_edges, kept = slow_record(made)
    points = recorder.points()
    assert edges == slow_edges
    assert points.readings.tolist() == list(kept)
    np.testing.assert_allclose(points.cells[..., 0] + LEVEL, list(kept.values()), atol=1e-5)


def test_a_long_alerts_trace_is_bounded_and_spans_it_from_a_little_before():
    alerts = stage()
    play(alerts, departures(60_000, pressure=[(1000, 50_000, -4)]))

    trace = alerts.ledger.alert_in_full(alerts.ledger.find("alert-1")).trace

    curve = trace.sensors["pressure"]
    assert len(trace.readings) <= TUNING.points
    assert trace.readings[: TUNING.lead + 1] == list(range(1000 - TUNING.lead, 1001))
    assert np.diff(trace.readings).max() < 5000
    assert (curve.actual[0], curve.actual[TUNING.lead], curve.actual[-1]) == (50, 38, 50)
    assert (set(curve.expected), set(curve.band)) == ({50}, {3})
    assert trace.times[TUNING.lead] == "1970-01-01T00:16:40Z"


def test_history_keeps_the_latest_alerts_in_bounded_space():
    alerts, count = stage("p1"), TUNING.history + 30
    table = departures(500 * count)
    table[np.arange(len(table)) % 500 > 400] = 4

    play(alerts, table)

    ids = [entry.id for entry in alerts.ledger.entries()]
    assert ids == [f"p1/alert-{n}" for n in range(count, 29, -1)]
    assert len(storage.encode(alerts.to_state())) < 180_000


def test_an_alert_lists_the_earlier_ones_like_it():
    alerts = stage()
    play(alerts, departures(3000, flow=[(100, 200, 4), (1000, 1100, -4), (2000, 2100, 9)]))

    assert alerts.ledger.alert_in_full(alerts.ledger.find("alert-3")).like == ["alert-1"]
