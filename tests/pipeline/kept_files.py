"""Write model files in today's format, which every later release must open whole.

    python tests/pipeline/kept_files.py

Run it once for each new format, and commit the files. It uses only the command line, so it also
works with an earlier release on PYTHONPATH.
"""

import contextlib
import io
import json
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from stream_skel.cli import main
from stream_skel.storage import FORMAT_VERSION

FOLDER = Path(__file__).parent.resolve() / "formats"
LEAK, JAM, WASH = {"pressure": -12}, {"flow": 15}, {"flow": -15}


class Plant:
    """Pumps whose heat takes a random walk, if it `wanders`."""

    def __init__(self, wanders):
        self._rng, self._wanders, self._heat = np.random.default_rng(3), wanders, {}

    def readings(self, n, pump="a", moves=None):
        table = pd.DataFrame(self._rng.normal(size=(n, 3)), columns=["flow", "pressure", "heat"])
        if self._wanders:
            walk = self._heat.get(pump, 0) + 0.1 * self._rng.normal(size=n).cumsum()
            table["heat"], self._heat[pump] = 0.1 * table.heat + walk, walk[-1]
        for name, move in (moves or {}).items():
            table[name] += move
        return (table + 50).round(3).assign(pump=pump)


def skel(line, table=None):
    if table is not None:
        table.to_csv("in.csv", index=False)
    with io.TextIOWrapper(io.BytesIO()) as out, contextlib.redirect_stdout(out):
        assert main(line.split()) == 0
        out.seek(0)
        return [json.loads(each) for each in out]


def play(table):
    skel("run in.csv --model m -o m --events events -q --decisions none", table)
    return [json.loads(line) for line in Path("events").read_text().splitlines()]


def write(folder, name, by, wanders):
    """Pump a has a named fault, an alias, a harmless class, a proposal and an open alert.

    Under `by`, b is being rebaselined, and c is new.
    """
    plant, source = Plant(wanders), "--source a" * by
    seed = pd.concat(plant.readings(800, pump) for pump in "ab"[: 1 + by])
    sources = "--by pump" if by else "--exclude pump"
    skel(f"bootstrap in.csv -o m --normal ok --warmup 200 {sources}", seed)
    for moves, accepted in [(LEAK, "drip"), (WASH, "wash")]:
        events = play(pd.concat([plant.readings(300, "a", moves), plant.readings(300)]))
        first, *others = [e["class"] for e in events if e["event"] == "proposed"]
        skel(f"classes accept {first} --name {accepted} --model m {source}")
        for other in others:
            skel(f"classes merge {other} --into {accepted} --model m {source}")
    skel(f"classes rename drip leak --model m {source}")
    skel(f"classes alert wash off --model m {source}")
    if by:
        skel("rebaseline --model m --source b")
        play(pd.concat([plant.readings(120, "b"), plant.readings(50, "c")]))
    opened = [e for e in play(plant.readings(300, "a", JAM)) if e["event"] == "opened"]
    path = folder / f"format-{FORMAT_VERSION}-{name}.skel"
    path.write_bytes(Path("m").read_bytes())

    spells = [(100, JAM), (300, None), (100, LEAK), (300, None)]
    later = [plant.readings(n, "a", moves) for n, moves in spells]
    later += [plant.readings(160, pump) for pump in "bc" * by]
    later = pd.concat(later)
    kept = {
        "classes": skel("classes list --model m --json")[0],
        "alert": opened[-1]["id"],
        "readings": later.to_dict("list"),
        "labels": [decision["label"] for decision in skel("run in.csv --model m -q", later)],
    }
    path.with_suffix(".json").write_text(json.dumps(kept, separators=(",", ":")) + "\n")
    return path


def unsteady(plant, fault):
    """Readings with a fault that is no shift of level, between healthy ones."""
    before, during, after = (plant.readings(n) for n in (200, 100, 300))
    if fault == "chatter":
        during["flow"] += np.random.default_rng(0).normal(0, 15, 100)
    else:
        during["heat"] += np.arange(100.0)
        after["heat"] += 100
    return pd.concat([before, during, after])


def write_unsteady(folder):
    """Format 1 kept only a fault's class, whose centre says little of these two."""
    for fault in ("chatter", "runaway"):
        plant = Plant(wanders=True)
        skel("bootstrap in.csv -o m --exclude pump", plant.readings(800))
        events = play(unsteady(plant, fault))
        first, *others = [e["class"] for e in events if e["event"] == "proposed"]
        skel(f"classes accept {first} --name {fault} --model m")
        for other in others:
            skel(f"classes merge {other} --into {fault} --model m")
        (folder / f"format-1-{fault}.skel").write_bytes(Path("m").read_bytes())


def in_modes(plant, n, moves=None):
    """Pump a takes turns at two duties, which a column names."""
    table, high = plant.readings(n, moves=moves).drop(columns="pump"), np.arange(n) // 100 % 2
    duty = np.array(["low", "high"])[high]
    return table.assign(flow=table.flow + 40 * high, duty=duty, oil=table.pressure[::-1].array)


def write_answered(folder):
    """Alerts 1 to 3 were called normal, named and left alone. An error code was called normal."""
    plant = Plant(wanders=True)
    in_modes(plant, 1600).to_csv("in.csv", index=False)
    skel("bootstrap in.csv -o m")
    for moves in (WASH, LEAK, {"heat": 30}, {"pressure": 65535}):
        play(pd.concat([in_modes(plant, 40, moves), in_modes(plant, 400)]))
    for answer in ("normal alert-1", "fault alert-2 leak", "normal alert-4"):
        skel(f"alerts {answer} --model m --json")
    (folder / f"format-{FORMAT_VERSION}-answered.skel").write_bytes(Path("m").read_bytes())


def write_watched(folder):
    """Three new pumps have paged. One was called normal, and one is told to warm up again."""
    plant = Plant(wanders=False)
    skel("bootstrap in.csv -o m --by pump", pd.concat(plant.readings(200, p) for p in "ab"))
    play(pd.concat(plant.readings(60, pump, JAM) for pump in ("excused", "trusted", "open")))
    skel("alerts normal excused/alert-1 --model m --json")
    skel("rebaseline --model m --source trusted")
    (folder / f"format-{FORMAT_VERSION}-watched.skel").write_bytes(Path("m").read_bytes())


def write_late(folder):
    """The seed lacks two sensors. Oil has since sent 450 of its 500 values, and heat none."""
    plant = Plant(wanders=False)
    plant.readings(600).assign(heat=np.nan, oil=np.nan).to_csv("in.csv", index=False)
    skel("bootstrap in.csv -o m --columns flow,pressure,heat,oil")
    play(plant.readings(450).rename(columns={"heat": "oil"}).assign(heat=np.nan))
    (folder / f"format-{FORMAT_VERSION}-late.skel").write_bytes(Path("m").read_bytes())


KINDS = {"fleet": (True, True), "timed": (False, True), "plain": (False, False)}

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name, kind in KINDS.items():
            print(write(FOLDER, name, *kind))
        if FORMAT_VERSION == 1:
            write_unsteady(FOLDER)
        else:
            write_answered(FOLDER)
            write_watched(FOLDER)
            write_late(FOLDER)
