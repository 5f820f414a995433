"""The model file: it opens in later releases, refuses damage, and survives a failed write."""

import contextlib
import copy
import errno
import json
import os
import random

import msgspec
import numpy as np
import pytest

from scripts.benchmark.wide_plant import WidePlant
from stream_skel import SkelError, SkeletonClassifier, storage
from stream_skel.errors import ModelFileError
from tests.model import format_1
from tests.model.plant import LEAK, at, eventful, started

KEPT = {"today": None} | {path.name: path for path in sorted(format_1.FOLDER.glob("*.skel"))}
WRONG = [None, -1, 0, 1, 3, 2**40, 1e300, "x", [], [[]], {}, np.zeros(2)]


@pytest.mark.parametrize("name", KEPT)
def test_a_file_of_any_format_goes_on(tmp_path, name):
    path = KEPT[name] or format_1.write(tmp_path)
    model, kept = SkeletonClassifier.load(path), json.loads(path.with_suffix(".json").read_text())
    # A later release may tune the model, so a few borderline readings may fall otherwise.
    assert np.equal(model.observe_many(kept["readings"]).label, kept["labels"]).mean() > 0.95
    model.forget("jam")
    assert len(model.proposals) == 3


def test_cut_altered_and_oversized_files(tmp_path):
    started().save(path := tmp_path / "model")
    data = path.read_bytes()
    for n in [*range(60), *range(60, len(data), 997)]:
        for damaged in (data[:n], data[:n] + bytes([data[n] ^ 4]) + data[n + 1 :]):
            with pytest.raises(ModelFileError):
                storage.decode(damaged, "it")
    os.truncate(path, 2 * storage.MAX_BYTES)
    with pytest.raises(ModelFileError, match="added to"):
        SkeletonClassifier.load(path)


def test_an_array_of_records_comes_back_whole_and_can_be_changed():
    records = np.array([(1, 0.5), (2, np.inf)], [("time", "<i8"), ("reach", "<f4")])
    for array in (records, records[0, ...], records[:0], np.arange(6.0).reshape(2, 3).T):
        back = storage.decode(storage.encode({"it": array}), "it")["it"]
        assert back.dtype == array.dtype and np.array_equal(back, array) and back.flags.writeable


@pytest.mark.parametrize(
    ("kind", "shape"),
    [("|O", [2]), ("a:|O", [2]), ("a:<i8 a:<i8", [1]), ("a:<i8:", [2]), ("<i8", [1]), ("<i8", [3])],
)
def test_an_array_of_a_strange_kind_or_a_wrong_size_is_refused(kind, shape):
    array = msgspec.msgpack.Ext(1, msgspec.msgpack.encode((kind, shape, bytes(16))))
    with pytest.raises(ModelFileError, match="malformed"):
        storage.decode(storage.encode({"it": array}), "it")


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file(tmp_path, failure):
    def fail(_):
        raise failure

    started().save(path := tmp_path / "model")
    before = path.read_bytes()
    with pytest.raises(type(failure)):
        storage.write(path, {"first": np.zeros(100_000), "then": storage.Lazy(["x"], fail)})
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


def fields(node):
    for key, value in list(node.items() if isinstance(node, dict) else enumerate(node)):
        yield node, key
        if isinstance(value, dict | list):
            yield from fields(value)
        elif isinstance(value, np.ndarray):
            yield from (({name: value[name]}, name) for name in value.dtype.names or ())


def alter(state, pick):
    node, key = pick(list(fields(state)))
    value = node[key]
    if isinstance(value, np.ndarray) and value.size and pick(range(8)):
        floats = [np.nan, np.inf, -1, 0, 1e-300, 1e20, 1e300]
        wrong = pick(floats if value.dtype.kind == "f" else [-1, 0, 1, 2, 5, 4000, 2**62 - 1])
        with np.errstate(all="ignore"):
            value.flat[pick(range(value.size))] = np.array(wrong).astype(value.dtype)
    else:
        node[key] = pick(WRONG)
    return key


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(4))
def test_an_altered_field_with_a_good_checksum_is_refused_or_harmless(seed):
    pick, (X, y), refused = random.Random(seed).choice, eventful(300), 0
    model = format_1.busy_model() if seed % 4 else SkeletonClassifier()
    model.learn_many(X[:100], y[:100])
    data = storage.encode(model.to_state())
    for _ in range(300):
        key = alter(state := storage.decode(data, "it"), pick)
        try:
            model = SkeletonClassifier.from_state(storage.decode(storage.encode(state), "it"))
        except ModelFileError:
            refused += 1
            continue
        with contextlib.suppress(SkelError):
            assert not model.observe_many(X, [*y[:20], *[None] * 280]).novelty.isna().any(), key
            assert model.classes and model.memberships_one(at(LEAK)), key
            model.forget("jam")
    assert refused > 100


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_altered_field_of_a_wide_model_is_refused_or_harmless():
    pick, plant, refused = random.Random(0).choice, WidePlant(130, 2), 0
    model, rows = SkeletonClassifier().bootstrap(*plant.draw(100)), plant.draw(150)[0]
    model.learn_many(rows[:40])
    stored = model.to_state()
    for _ in range(200):
        key = alter((state := copy.deepcopy(stored))["bank"], pick)
        try:
            model = SkeletonClassifier.from_state(state)
        except ModelFileError:
            refused += 1
            continue
        assert not model.observe_many(rows).novelty.isna().any(), key
    assert refused > 60


@pytest.mark.parametrize(
    ("disturbance", "field", "value"),
    [("full", "whiteners", 0), ("full", "has_axes", 7), ("rotation", "has_axes", 0)],
)
def test_a_skeleton_that_cannot_be_scored_is_refused(disturbance, field, value):
    rows = np.random.default_rng(0).normal(size=(100, 3))
    state = SkeletonClassifier(disturbance=disturbance).bootstrap(rows, ["a"] * 100).to_state()
    (state["bank"] | {"has_axes": state["bank"]["skeletons"]["has_axes"]})[field][0] = value
    with pytest.raises(ModelFileError, match="malformed"):
        SkeletonClassifier.from_state(state)


def test_an_unsound_model_does_not_replace_a_file(tmp_path):
    (model := started()).save(path := tmp_path / "model")
    before = path.read_bytes()
    model._engine.bank.means[1] = np.nan
    with pytest.raises(ModelFileError):
        model.save(path)
    assert path.read_bytes() == before
