"""Names as users type them, outputs that cannot be written, and models that Python saved."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from stream_skel import SkeletonClassifier
from stream_skel.cli import main
from tests.cli.running import blobs, json_lines, skel  # noqa: F401

# ruff: noqa: F811

BOOTSTRAP = "bootstrap seed.csv -o m.skel --label mode"


@pytest.mark.parametrize(
    "names",
    [
        (np.int64(1), np.int64(2)),
        (np.False_, np.True_),
        (np.float32(0.5), np.float32(1.5)),
        (np.str_("idle"), np.str_("duty")),
        (" idle", "cafe\u0301"),
    ],
    ids=repr,
)
def test_every_command_opens_a_model_with_pythons_own_labels(skel, names):
    seed = blobs(400, names=(0, 1))
    model = SkeletonClassifier().bootstrap(seed.iloc[:, :3], [names[i] for i in seed["mode"]])
    model.rename(names[0], np.int64(7))
    model.rename(7, names[0])
    model.save("m.skel")
    live = blobs(100, 1, names)
    ran = skel("run live.csv --model m.skel --label mode -o m.skel --events e", live=live)
    assert set(ran.column("label")) - {None} == set(names)
    assert json_lines("e") == []
    (listed,) = skel("classes list --model m.skel --json").lines
    assert {c["name"]: c["aliases"] for c in listed} == {names[0]: [7], names[1]: []}
    skel(f"classes alert {names[1]} on --model m.skel --json")
    ran = skel("run live.csv --model m.skel -o m.skel --events e", live=blobs(9, 1, "x", 12))
    assert [(e["event"], e["class"]) for e in json_lines("e")] == [("opened", names[1])]


def test_an_argument_is_spelt_as_a_files_name_is(skel):
    seed = blobs(300, names=("caf\u00e9", "duty")).assign(pump="\u00e9")
    skel(f"{BOOTSTRAP} --by pump --normal cafe\u0301", seed=seed)
    assert main(["classes", "rename", "duty", "leak ", "--model", "m.skel"]) == 0
    assert skel("classes show leak --model m.skel --json").lines[0][0]["name"] == "leak"
    assert "300" in skel("rebaseline seed.csv --model m.skel --source e\u0301").err


def test_an_argument_that_is_not_text_is_refused(skel):
    skel(BOOTSTRAP, seed=blobs(200))
    for line in ("classes rename idle \udcff --model m.skel", f"{BOOTSTRAP} --normal \udcff"):
        assert "UTF-8" in skel(line, 1).err


@pytest.mark.parametrize(
    "output", ["-o .", "-o -", "--output=", f"-o {os.devnull}", "--events -", "--dead ."]
)
def test_an_output_that_cannot_be_written_is_refused_before_any_work(skel, output):
    skel(BOOTSTRAP, seed=blobs(200))
    ran = skel(f"run seed.csv --model m.skel {output}", 1)
    assert (ran.out, ran.err.count("\n"), "Name a file" in ran.err) == ("", 1, True)
    assert not Path("-").exists()


def test_a_further_missing_marker_keeps_those_of_the_model(skel):
    skel(f"{BOOTSTRAP} --missing -5000", seed=blobs(300))
    live = blobs(50, 1).assign(flow=-5000, heat="off")
    assert max(skel("run live.csv --model m.skel --missing off", live=live).column("novelty")) < 5


def test_a_bad_option_is_refused_though_no_source_has_a_model_yet(skel):
    ran = skel(f"{BOOTSTRAP} --by pump --false-alarm-rate 5", 1, seed=blobs(9).assign(pump="a"))
    assert "at most 0.5" in ran.err


@pytest.mark.parametrize(("closing", "decisions"), [(">&-", 0), ("2>&-", 200)])
def test_a_run_needs_neither_standard_stream_to_be_open(skel, closing, decisions):
    skel(BOOTSTRAP, seed=blobs(200))
    line = f'"$0" -m stream_skel run seed.csv --model m.skel -o new.skel {closing}'
    done = subprocess.run(["sh", "-c", line, sys.executable], capture_output=True, check=True)
    assert len(done.stdout.splitlines()) == decisions
    assert SkeletonClassifier.load("new.skel").readings == 200


def test_an_open_alert_is_never_named_after_a_healthy_class(skel):
    skel(BOOTSTRAP, seed=blobs(400))
    skel("run live.csv --model m.skel -o m.skel", live=blobs(200, 1, "x", 40))
    skel("classes accept new-1 --name leak --model m.skel")
    (events,) = skel("classes merge leak --into idle --model m.skel --json").lines
    assert [e["class"] for e in events if e["event"] == "resolved"] == ["leak"]


def test_an_empty_normal_label_is_refused(skel):
    assert "empty" in skel(f"{BOOTSTRAP} --normal=", 1, seed=blobs(100)).err
