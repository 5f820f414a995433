"""The command line, called in this process, in the current folder."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from stream_skel.cli import main


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def column(self, name):
        return [line[name] for line in self.lines]


@pytest.fixture
def skel(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0, **files):
        """Each keyword names a frame to write first, as NAME.csv."""
        for name, frame in files.items():
            frame.to_csv(f"{name}.csv", index=False)
        ran = Ran(main(line.split()), *capsys.readouterr())
        assert ran.status == status, ran.err
        return ran

    return run


def json_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def blobs(n, seed=0, names=("idle", "duty"), shift=0):
    """Shuffled classes, 12 standard deviations apart."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(len(names), size=n)
    rows = rng.normal(size=(n, 3)) + 12 * codes[:, None] + shift
    return pd.DataFrame(rows, columns=["flow", "pressure", "heat"]).assign(
        mode=[names[code] for code in codes]
    )
