import numpy as np
import pandas as pd

from scripts.benchmark import paging


def test_the_paging_benchmark_scores_plain_faults_in_full(tmp_path, capsys, monkeypatch):
    """Two machines have the same leak, and one of them a purge that is normal."""
    monkeypatch.setattr(paging, "find_spec", lambda _: True)
    monkeypatch.setattr(paging, "forest_step", lambda _: np.linalg.norm)  # krcf is optional
    (tmp_path / "skab").mkdir()
    for number in range(2):
        table = pd.DataFrame(np.random.default_rng(number).normal(size=(3000, 3)), columns=[*"abc"])
        table.loc[2500:2699, "a"] += 15
        table["label"] = np.where((table.index >= 2500) & (table.index < 2700), "leak", "normal")
        for start in (1300, 1900)[: 2 * number]:
            table.loc[start : start + 20, "b"] += 15
        table.to_csv(tmp_path / "skab" / f"{number}.csv.gz", index=False)
    index = pd.DataFrame({"family": "skab", "name": [0, 1], "seed_rows": 1000})
    index.to_csv(tmp_path / "index.csv", index=False)
    paging.main(["unattended", "attended", "naming", "--data", str(tmp_path)])
    lines = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()]
    alone, attended = (float(line[1]) for line in lines if line[0] == "**stream-skel**")
    assert 0.6 < alone < 2 / 3 and 0.75 < attended < 4 / 5  # two false pages, and then one
    assert ["Mean", "1.00", "0.00"] in lines
    assert {"PCA", "random cut forest"} <= {line[0] for line in lines}
