import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from scripts.benchmark import __main__ as benchmark
from scripts.benchmark import data as benchmark_data
from scripts.benchmark import scale as benchmark_scale
from stream_skel.evaluation.tasks import Labelled


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Generated classes under the name of a set that every task uses."""
    folder = tmp_path_factory.mktemp("data")
    data = benchmark_data.gaussians(2_800, 6, 5)
    frame = benchmark_data.frame_of(data).assign(label=data.labels)
    frame.loc[:1_700, "label"] = frame.label.replace("mode-4", None)
    frame.to_csv(folder / "gas_drift.csv.gz", index=False)
    return folder


def tables(capsys, *words):
    """The printed tables, each as its rows by their first cell."""
    benchmark.main([*map(str, words), "--size", "0.001", "--draws", "1"])
    found = []
    for section in capsys.readouterr().out.split("\n## ")[1:]:
        lines = [line for line in section.replace("**", "").splitlines() if line.startswith("| ")]
        header, *rows = (line[2:-2].split(" | ") for line in lines)
        found.append({row[0]: dict(zip(header, row, strict=True)) for row in rows})
    return found


def number(cell):
    return float(cell.split()[0].replace(",", "").rstrip("×"))


@pytest.mark.parametrize("section", ["emerging", "quiet", "live", "rank", "labelled", "delayed"])
def test_an_accuracy_section_scores_the_model_and_its_peers(capsys, folder, section):
    (table,) = tables(capsys, section, "--data", folder)
    _, ours, *peers = table["Mean"].values()
    assert list(table) == ["gas_drift", "Mean"]
    assert 0.7 < number(ours) <= 1
    assert peers and all(0.3 < number(cell) <= 1 for cell in peers)


def test_a_ratio_is_of_the_rates_beside_it(capsys, folder):
    labelled, unlabelled = tables(capsys, "python", "--data", folder)
    row = labelled["gas_drift"]
    assert number(row["One ÷ AMF"]) == pytest.approx(number(row["One"]) / number(row["AMF"]), 0.05)
    assert "`observe_one`" in unlabelled["gas_drift"]


def test_the_sections_on_generated_readings_run(capsys, monkeypatch):
    monkeypatch.setattr(benchmark_scale, "WIDTHS", (2, 16))
    run, scale, calls, kernel = tables(capsys, "run", "scale", "calls", "kernel")
    assert number(run["`run --label`, 2 sources"]["Peak MB"]) > 50
    assert 0 < number(scale["2"]["Saved MB"]) < number(scale["2"]["Peak MB"])
    assert calls["`explain_one`"]["Readings"] == "1,000"
    assert list(kernel) == ["16"]


def test_live_readings_are_timed_beside_a_peer(capsys):
    (table,) = tables(capsys, "turns")
    assert {"Half-space trees", "One reading from each of 3 sources"} < table.keys()
    assert number(table["`Monitor.observe_one`"]["CPU µs a reading"]) > 0


def test_each_fault_of_the_plant_comes_twice_after_a_normal_stretch():
    labels = np.repeat(np.array(["normal", "x", "normal", "y"], object), [160, 800, 160, 800])
    twice = benchmark_data._each_fault_twice(Labelled(("n",), np.arange(1920)[:, None], labels))
    assert list(twice.labels) == 2 * list(labels[::2])
    assert sorted(twice.rows[:, 0]) == list(range(1920))


def test_a_section_that_needs_data_says_so(capsys):
    with pytest.raises(SystemExit):
        benchmark.main(["rank"])
    assert "need --data" in capsys.readouterr().err


def test_state_et_al_is_reproduced():
    command, checkout = [sys.executable, "-m", "scripts.papers", "state"], Path(__file__).parents[2]
    run = subprocess.run(command, capture_output=True, text=True, cwd=checkout)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "| Intruders caught of 1,000: as printed | 975.0 |" in run.stdout


def test_the_wide_section_scores_a_quiet_stream_and_then_a_new_class(capsys, monkeypatch):
    monkeypatch.setattr("scripts.benchmark.wide.WIDTHS", (160,))
    (table,) = tables(capsys, "wide")
    line = table["160"]
    assert number(line["Right"]) > 0.95 and number(line["New class proposed"]) > 0.5
