"""No single value sets a feature's scale, and a feature that comes late gets a proper one."""

import numpy as np
import pandas as pd
import pytest

from stream_skel import SkeletonClassifier
from tests.model.plant import reloaded, stored


@pytest.fixture(params=range(2))
def readings(request):
    rng = np.random.default_rng(request.param)

    def make(count, **moves):
        table = pd.DataFrame(rng.normal(50, 1, (count, 3)), columns=["flow", "heat", "oil"])
        return table.assign(**{name: table[name] + move for name, move in moves.items()})

    return make


def strange(model, table):
    return (model.score_many(table) > 1).mean()


def sees_oil(model, readings):
    return strange(model, readings(1000)) < 0.03 and strange(model, readings(200, oil=-7)) > 0.95


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize(
    "spikes",
    [[65535], [-1e50], [80], [65535, 900, -127], np.geomspace(200, 1e6, 25), [65535] * 30],
    ids=["one", "huge", "small", "three", "many", "error code"],
)
def test_spikes_in_the_seed_blind_nothing(readings, spikes, labelled):
    seed = readings(2000)
    seed.loc[np.arange(len(spikes)) * 61 + 7, "oil"] = spikes
    model = SkeletonClassifier().bootstrap(seed, ["ok"] * 2000 if labelled else None)
    assert sees_oil(model, readings)


def test_far_values_that_are_a_class_or_a_mode_are_learnt(readings):
    seed = pd.concat([readings(1980), readings(17, oil=-50), readings(3, flow=90)])
    model = SkeletonClassifier().bootstrap(seed, ["ok"] * 1997 + ["burst"] * 3)
    assert strange(model, readings(200, oil=-50)) < 0.2
    assert set(model.predict_many(readings(20, flow=90))) == {"burst"}


@pytest.mark.parametrize("in_seed", [False, True])
@pytest.mark.parametrize("glitch", [65535.0, 1e-12])
def test_a_glitch_in_a_constant_column_does_not_set_its_scale(readings, glitch, in_seed):
    table = readings(2500).assign(seepage=0.0)
    table.loc[100 if in_seed else 2100, "seepage"] = glitch
    model = SkeletonClassifier().bootstrap(table[:2000])
    model.learn_many(table[2000:])
    assert strange(model, readings(50).assign(seepage=1.0)) == 1
    model.learn_many(readings(100).assign(seepage=1.0))
    model.accept("new-1", "drip")
    assert strange(model, readings(50).assign(seepage=10.0)) == 1


@pytest.mark.parametrize("start", ["bootstrap", "learn_many"])
@pytest.mark.parametrize("present", [0, 1])
def test_a_sensor_that_the_seed_lacked_is_watched_once_it_has_come(readings, start, present):
    seed, model = readings(600), SkeletonClassifier()
    seed.loc[present:, "oil"] = np.nan
    getattr(model, start)(seed)
    later = readings(1000)
    later.loc[0, "oil"] = 65535
    assert (model.observe_many(later).status != "known").mean() < 0.05
    assert sees_oil(model, readings) and not model.proposals


def test_a_late_sensor_tells_classes_apart_and_its_first_values_survive_saving(readings):
    hot = np.arange(1000) % 2
    table, model = readings(1000, oil=20 * hot), SkeletonClassifier()
    model.learn_many(table[:400].drop(columns="oil"), hot[:400])
    model.learn_many(table[400:500], hot[400:500])
    twin = reloaded(model)
    for each in (model, twin):
        each.learn_many(table[500:700], hot[500:700])
    assert stored(model) == stored(twin)
    assert (model.predict_many(table[700:]) == hot[700:]).all()


@pytest.mark.parametrize("label", [None, "ok"])
@pytest.mark.parametrize("count", [250, 5000])
def test_a_cold_start_recovers_from_identical_readings(readings, count, label):
    model = SkeletonClassifier()
    model.learn_many(readings(1).iloc[[0] * count] * 0, [label] * count)
    model = reloaded(model)
    model.learn_many(readings(300), [label] * 300)
    assert (model.observe_many(readings(2000)).status != "known").mean() < 0.03
    assert sees_oil(model, readings) and len(model.classes) == 1


def test_a_rebaseline_keeps_the_normal_of_an_absent_sensor(readings):
    model = SkeletonClassifier().bootstrap(readings(2000))
    model.rebaseline(readings(500, flow=20).assign(oil=np.nan))
    assert sees_oil(model, lambda count, **moves: readings(count, flow=20, **moves))


def test_a_rebaseline_scales_a_new_sensor_and_the_named_faults_still_match(readings):
    model = SkeletonClassifier().bootstrap(readings(2000).drop(columns="oil"))
    model.learn_many(readings(300, flow=-10).drop(columns="oil"))
    model.accept("new-1", "leak")
    model.add_features({"oil": 50.0})
    model.rebaseline(readings(1000).assign(heat=np.nan))
    assert sees_oil(model, readings)
    assert (model.observe_many(readings(200, flow=-10)).label == "leak").mean() > 0.95
