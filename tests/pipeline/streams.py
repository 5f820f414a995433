"""Small generated streams, and monitors to put them through."""

import functools
import zlib

import numpy as np
import pandas as pd

from stream_skel import Monitor, storage

SENSORS = ["flow", "pressure", "heat"]
LEAK = (-15, 0, 0)
START = pd.Timestamp("2026-03-01", tz="UTC")


def noise(n, seed=0, shift=0, **columns):
    rows = np.random.default_rng(seed).normal(size=(n, len(SENSORS))) + shift
    return pd.DataFrame(rows, columns=SENSORS).assign(**columns)


def clock(n, days=0.0, step="s"):
    return pd.date_range(START + pd.Timedelta(days=days), periods=n, freq=step)


def joined(*tables):
    return pd.concat(tables, ignore_index=True)


@functools.cache
def _parts(levels, timed, options):
    if levels is None:
        seed, by = noise(600), None
    else:
        pumps = zip("abcdefgh", levels, strict=False)
        seed = joined(*(noise(400, i, level, pump=name) for i, (name, level) in enumerate(pumps)))
        by = "pump"
    if timed:
        seed["time"] = clock(len(seed), days=-1)
    return Monitor.bootstrap(seed, by, normal="ok", **dict(options)).parts()


def single(timed=False, **options):
    return Monitor(_parts(None, timed, tuple(options.items())))


def fleet(levels=(0, 50), timed=False, **options):
    """Sources a, b... at these levels."""
    return Monitor(_parts(levels, timed, tuple(options.items())))


def alike(**options):
    """Four sources that agree."""
    return fleet((0, 0, 0, 0), **options)


def state(parts):
    """Each value in a monitor's parts by its path, so that a failure names what differs."""

    def walk(path, value):
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from walk(f"{path}.{key}", inner)
        else:
            yield path, zlib.crc32(storage.encode({"": value}))

    return dict(
        pair for key, part in parts.items() for pair in walk(key, storage.decode(part, key))
    )


def differences(first, second):
    return sorted({path for path, _ in state(first).items() ^ state(second).items()})


def told(outcome, *kinds):
    return [event for event in outcome.events if event["event"] in kinds]


def pages(outcome):
    return [(event["source"], event["class"]) for event in told(outcome, "opened")]


def names(monitor):
    return [source.name for source in monitor.sources]


def propose(monitor, **columns):
    """Feed a fault until it is a proposal, then normal readings. Gives the proposal's name."""
    outcome = monitor.observe(noise(600, 5, LEAK, **columns))
    monitor.observe(noise(200, 6, **columns))
    return told(outcome, "proposed")[0]["class"]


def name_leak(monitor, **columns):
    (page,) = told(monitor.observe(noise(200, 5, LEAK, **columns)), "opened")
    monitor.mark_fault(page["id"], "leak")
    monitor.observe(noise(200, 6, **columns))
    return page["id"]


def leak_pages(monitor, shift=0, **columns):
    """The classes of the alerts for a leak that comes and goes."""
    rows = joined(noise(100, 8, np.add(LEAK, shift)), noise(200, 9, shift)).assign(**columns)
    ids = [event["id"] for event in told(monitor.observe(rows), "opened")]
    return [monitor.alert(id).label for id in ids]
