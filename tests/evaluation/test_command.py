import numpy as np
import pandas as pd
import pytest

from tests.cli.running import blobs, skel  # noqa: F401

# ruff: noqa: F811

MODES = ("idle", "duty", "boost")
EVALUATE = "evaluate data.csv --label mode --draws 2"


def pump(name, seed, level=0.0):
    """2,000 readings with a plain leak and a fault that no sensor shows."""
    frame = blobs(2000, seed, ["healthy"], shift=level).assign(pump=name)
    frame.loc[1000:1099, "mode"] = "leak"
    frame.loc[1010:1099, "flow"] += 30
    frame.loc[1600:1649, "mode"] = "invisible"
    return frame


def test_a_hidden_class_that_stands_apart_is_caught_and_named(skel):
    (found,) = skel(f"{EVALUATE} --hide boost --json", data=blobs(3000, names=MODES)).lines
    emerging, quiet, labelled, delayed = found["trials"].values()
    assert [draw["hidden"] for draw in found["draws"]] == [["boost"], ["boost"]]
    assert min(emerging[name] for name in ("matched", "caught", "auroc")) > 0.9
    assert (emerging["names"], quiet["names"], quiet["caught"]) == (1, 0, None)
    assert 0 < quiet["unknown"] == quiet["false_alarms"] < 0.04
    assert labelled["accuracy"] > 0.98 and labelled["unknown"] < 0.04
    assert (labelled["readings"], delayed["readings"]) == (3000, 2800)


def test_labels_that_mean_nothing_score_as_chance(skel):
    data = blobs(3000, names=["idle"]).assign(mode=np.random.default_rng(1).choice(MODES, 3000))
    trials = skel(f"{EVALUATE} --json", data=data).lines[0]["trials"]
    assert trials["emerging"]["auroc"] == pytest.approx(0.5, abs=0.06)
    assert trials["emerging"]["caught"] < 0.1
    assert trials["labelled"]["accuracy"] == pytest.approx(1 / 3, abs=0.05)


def test_the_table_shows_the_same_figures_as_json_and_a_seed_repeats_them(skel):
    data = blobs(600, names=["idle", "du\x1bty"])
    figures = skel(f"{EVALUATE} --json", data=data).lines[0]["trials"]["labelled"]
    text = skel(f"{EVALUATE} --hide du\x1bty").out
    words = [line.split() for line in text.splitlines()]
    assert ["readings", "accuracy", "unknown", "names"] in words
    assert ["labelled", "600", *(f"{figures[m]:.1%}" for m in ("accuracy", "unknown"))] in [
        line[:4] for line in words
    ]
    assert "hiding du\\x1bty" in text
    assert skel(EVALUATE).out == skel(EVALUATE).out != skel(f"{EVALUATE} --seed 1").out


def test_each_source_is_paged_through_its_own_model(skel):
    fleet = [pump("a", 1), pump("b", 2, level=30), pump("tiny", 3)[:20]]
    data = pd.concat(fleet).sort_index(kind="stable")
    (found,) = skel(f"{EVALUATE} --by pump --normal healthy --json", data=data).lines
    alerts = found["trials"]["alerts"]
    assert (alerts["faults"], alerts["caught"], alerts["false_pages"]) == (4, 2, 0)
    assert 10 <= alerts["median_delay"] <= alerts["longest_delay"] < 20
    assert (
        alerts["score"] == pytest.approx(2 / 3, abs=0.01) and found["trials"]["PCA"]["faults"] == 4
    )
    assert found["trials"]["live"]["readings"] == 3000
    assert "'tiny'" in found["notes"][0]
    assert not any("healthy" in draw["hidden"] for draw in found["draws"])


def test_the_seed_stops_at_an_early_fault(skel):
    ran = skel(f"{EVALUATE} --normal healthy", data=pump("a", 1)[700:])
    assert "the first 300 readings" in ran.out


def test_healthy_readings_alone_give_false_pages(skel):
    data = blobs(1000, names=["healthy"])
    data.loc[600:650, "heat"] += 30
    (found,) = skel(f"{EVALUATE} --in-order --json", data=data).lines
    assert (found["trials"]["alerts"]["faults"], found["trials"]["alerts"]["false_pages"]) == (0, 1)
    assert "emerging" not in found["trials"] and "two classes" in " ".join(found["notes"])


def test_bad_and_unlabelled_rows_are_left_out_and_holes_are_not(skel):
    data = blobs(500, names=[1, 2, 3]).astype(object).assign(id=range(500))
    data.loc[3, "flow"], data.loc[4, "heat"], data.loc[5:9, "mode"] = "broken", np.inf, None
    data.loc[100:200, "pressure"] = data.loc[4, "flow"] = data.loc[4, "pressure"] = None
    ran = skel(f"{EVALUATE} --hide 3.0 --json", data=data)
    assert ran.lines[0]["trials"]["labelled"]["readings"] == 494
    assert ran.lines[0]["draws"][0]["hidden"] == [3]
    for said in ("5 of 499 readings", "Left out id"):
        assert said in ran.err


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (blobs(40), "", "40 labelled readings, too few"),
        (blobs(300).assign(mode=None), "", "0 labelled readings"),
        (blobs(300, names=["idle"]), "", "none can be hidden"),
        (blobs(300, names=range(30)), "", "two classes of 30 readings"),
        (blobs(300).assign(mode=np.arange(300) / 7), "", "names a column of classes"),
        (blobs(300), "--hide leak", "No reading is of --hide 'leak'"),
        (blobs(300), "--normal ok", "No reading is of --normal 'ok'"),
        (blobs(300), "--hide idle --hide duty", "but not all"),
        (blobs(300), "--seed-rows 300", "leaves no reading"),
        (blobs(300).sort_values("mode"), "--normal idle", "start the file at a healthy stretch"),
        (blobs(300), "--draws 0", "Give 1 or more"),
        (blobs(300), "--false-alarm-rate 2", "Give a share"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_scored_gets_one_message(skel, data, options, message):
    ran = skel(f"{EVALUATE} {options}", status=1, data=data)
    assert message in ran.err.splitlines()[-1] and not ran.out
