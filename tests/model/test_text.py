"""Text features: in every call, as evidence, and with bounded memory."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from stream_skel import SkeletonClassifier
from stream_skel.errors import ModelFileError, SkelError
from tests.model.plant import decisions, reloaded, stored

SERVICES = [("tcp", "http"), ("tcp", "ssh"), ("udp", "dns"), ("udp", "ntp"), ("tcp", "smtp")]

each_start = pytest.mark.parametrize("start", ["bootstrap", "learn_many"])


def flows(count, seed=0, **columns):
    rng = np.random.default_rng([seed, count])
    proto, service = np.array(SERVICES)[rng.integers(len(SERVICES), size=count)].T
    table = {
        "bytes": rng.normal(900, 80, count),
        "proto": proto,
        "service": service,
        "seconds": rng.normal(2, 0.2, count),
        "client_port": rng.integers(1024, 65536, count).astype(str),
    }
    return pd.DataFrame(table).assign(**columns)


def started(start="bootstrap"):
    model = SkeletonClassifier()
    getattr(model, start)(flows(1000), ["normal"] * 1000)
    return model


def one(**fields):
    usual = {"bytes": 900.0, "proto": "tcp", "service": "http", "seconds": 2.0}
    return usual | {"client_port": "40000"} | fields


@each_start
def test_a_new_value_or_combination_is_strange_and_is_blamed(start):
    model = started(start)
    assert set(model.features) == set(one())
    assert (model.observe_many(flows(2000, 1)).status == "known").mean() > 0.97
    for port in range(20):  # a new value is nothing special where most values are new
        assert (
            model.score_one(one(client_port=str(port)))
            < 1
            < model.score_one(one(service=f"s{port}"))
        )
    assert next(iter(model.explain_one(one(service="telnet")))) == "service"
    crossed = one(proto="udp", service="http")
    assert model.score_one(crossed) > 1
    assert set(list(model.explain_one(crossed))[:2]) == {"proto", "service"}
    assert sum(model.explain_one(crossed).values()) == pytest.approx(1, abs=1e-3)


def test_three_values_that_only_ever_came_in_pairs_are_strange():
    a, b = np.random.default_rng(0).integers(2, size=(2, 600))
    words = np.array(["off", "on"])
    seed = pd.DataFrame({"a": words[a], "b": words[b], "c": words[a ^ b]})
    model = SkeletonClassifier().bootstrap(seed, ["normal"] * 600)
    assert model.score_one({"a": "on", "b": "on", "c": "off"}) <= 1
    assert model.score_one({"a": "on", "b": "on", "c": "on"}) > 100


@each_start
def test_a_proposal_shows_its_word_and_accepting_it_lets_no_other_in(start):
    model = started(start)
    model.observe_many(flows(200, proto="tcp", service="telnet"))
    (proposal,) = model.proposals
    assert next(iter(proposal.apart)) == "service"
    assert {example["service"] for example in proposal.examples} == {"telnet"}
    assert set(proposal.apart) == set(model.drift("normal").features) == set(model.features)
    model.merge(proposal.name, into="normal")
    assert model.score_one(one(service="telnet")) < 1 < model.score_one(one(service="irc"))


@each_start
def test_text_alone_tells_labelled_classes_apart(start):
    rng = np.random.default_rng(0)
    codes = rng.integers(40, size=3000)
    X = pd.DataFrame({"noise": rng.normal(size=3000), "code": [f"code {c}" for c in codes]})
    y, model = rng.integers(4, size=40)[codes], SkeletonClassifier()
    getattr(model, start)(X[:1000], y[:1000])
    model.learn_many(X[1000:2500], y[1000:2500])
    assert (model.predict_many(X[2500:]) == y[2500:]).mean() > 0.95


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, list])
@pytest.mark.parametrize("start", ["bootstrap", "cold"])
def test_many_is_the_loop_and_a_saved_model_goes_on_alike(start, frame):
    readings = pd.concat([flows(500, 2), flows(150, service="irc")]).to_dict("records")
    for row, x in enumerate(readings):
        x["service"] = None if row < 30 or row % 17 == 0 else x["service"]
    models = [started() if start == "bootstrap" else SkeletonClassifier() for _ in range(2)]
    looped = [tuple(models[0].observe_one(x)) for x in readings]
    batched = []
    for cut in [slice(10), slice(10, 100), slice(100, 400), slice(400, None)]:
        made = models[1].observe_many(frame(readings[cut]))
        batched += made.rows() if frame is pl.DataFrame else decisions(made)
        models[1] = pickle.loads(pickle.dumps(reloaded(models[1])))
    assert batched == looped
    assert stored(models[0]) == stored(models[1])


def test_whole_numbers_are_text_when_asked_for():
    seed = flows(500, port=np.resize([80, 443, 8080], 500))
    model = SkeletonClassifier().bootstrap(seed, ["normal"] * 500, text=["port"])
    assert model.score_one(one(port=443)) == model.score_one(one(port="443")) < 1
    assert model.score_one(one(port=444)) > 1
    with pytest.raises(SkelError, match="'prot'"):
        model.bootstrap(seed, text=["prot"])


@each_start
@pytest.mark.parametrize("bad", [{"bytes": "n/a"}, {"service": 2.5}, {"service": ["http"]}])
def test_a_value_of_the_wrong_kind_is_refused_and_changes_nothing(start, bad):
    model = started(start)
    before = stored(model)
    with pytest.raises(SkelError, match=repr(next(iter(bad)))):
        model.observe_one(one(proto="sctp") | bad)
    with pytest.raises(SkelError, match=f"Row 1.*{next(iter(bad))!r}"):
        model.observe_many([one(proto="sctp"), one(**bad)])
    assert stored(model) == before


def test_a_cold_batch_with_a_refused_row_changes_nothing():
    model = SkeletonClassifier()
    with pytest.raises(SkelError, match=r"Row 1.*'bytes'"):
        model.learn_many([one(), one(bytes="n/a")])
    assert stored(model) == stored(SkeletonClassifier())


@pytest.mark.parametrize(
    "cells", [[1.5, 2.5, "ERR"], ["1.5", "2.5", "ERR"], ["1", "2", "ERR"], ["1.5", "2", "3"]]
)
def test_numbers_with_a_stray_word_do_not_become_text(cells):
    with pytest.raises(SkelError, match="'level'"):
        SkeletonClassifier().bootstrap(pd.DataFrame({"level": cells * 20}))


def test_hex_flags_are_text_though_most_of_them_look_like_numbers():
    seed = pd.DataFrame({"flags": ["10", "18", "02", "1b", "c2"] * 20})
    assert SkeletonClassifier().bootstrap(seed).text_features == ("flags",)


def test_memory_is_bounded_however_many_and_long_the_values_are():
    model, sizes = started(), []
    for turn in range(4):
        names = [f"{turn} {n} \ud800" + "x" * 1000 for n in range(1500)]
        model.learn_many(flows(1500, turn, service=pd.Series(names, dtype=object)))
        sizes.append(len(stored(reloaded(model))))
    assert max(sizes) < 1.3 * sizes[0] < 1_000_000


def test_a_rebaseline_takes_new_words_as_seen_but_not_a_named_faults():
    model = started()
    model.observe_many(flows(200, proto="tcp", service="telnet"))
    model.accept("new-1", "intruder")
    later = [flows(500, 3), flows(200, proto="udp", service="quic")]
    model.rebaseline(
        pd.concat([*later, flows(50, proto="tcp", service="telnet")]).sample(frac=1, random_state=0)
    )
    assert model.observe_one(one(proto="udp", service="quic"))[:2] == ("normal", "known")
    assert model.observe_one(one(service="telnet")).label == "intruder"
    assert model.score_one(one(service="irc")) > 5


@pytest.mark.parametrize("damage", [None, {"vocabulary": [[[9], [["a"]]]]}, {"recent": [[1]]}])
def test_damaged_words_are_refused(damage):
    state = started().to_state()
    state["text"] = damage and state["text"] | damage
    with pytest.raises(ModelFileError, match="malformed"):
        SkeletonClassifier.from_state(state)


def test_healthy_values_are_not_proposed_where_a_class_has_more_of_them_than_skeletons():
    rng = np.random.default_rng(0)
    service = rng.geometric(0.4, 24_000).clip(max=12)
    table = pd.DataFrame(rng.normal(service[:, None], 1, (24_000, 8))).assign(
        proto=np.where(service % 2, "tcp", "udp"),
        service=[f"service {n}" for n in service],
        state=rng.choice(["SF", "S0", "REJ"], 24_000, p=[0.9, 0.05, 0.05]),
        port=rng.integers(32_768, 61_000, 24_000).astype(str),
    )
    model = SkeletonClassifier().bootstrap(table[:4000], ["normal"] * 4000)
    assert (model.observe_many(table[4000:]).status == "known").mean() > 0.975


@pytest.mark.parametrize("absent", [["proto"], ["proto", "service", "client_port"]])
def test_readings_without_their_text_are_judged_on_the_rest(absent):
    model = started()
    assert (model.score_many(flows(2000, 1).drop(columns=absent)) > 1).mean() < 0.03
    assert (model.score_many(flows(200, 2, bytes=1500).drop(columns=absent)) > 1).all()
