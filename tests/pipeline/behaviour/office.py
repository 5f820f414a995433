"""An office's generated flows, and what intruders add to them. Times are hours from the start."""

import functools

import numpy as np
import pandas as pd

from stream_skel import Monitor

START = pd.Timestamp("2026-03-02", tz="UTC")
SERVICES = {"ssl": (443, 900), "dns": (53, 40), "smb": (445, 2000)}
RARE_SERVICES = {"ssh": (22, 900)}
SITES = [f"198.51.100.{n}" for n in range(12)]


def flows(hours, host, to, service="ssl", state="SF", seed=0):
    rng = np.random.default_rng([seed, len(hours)])
    port, sent = (SERVICES | RARE_SERVICES)[service]
    columns = {"time": START + pd.to_timedelta(hours, "h"), "host": host, "to": to}
    columns |= {"port": port, "service": service, "state": state}
    return pd.DataFrame(columns | {"bytes": rng.lognormal(np.log(sent), 0.6, len(hours)).round()})


def merged(*tables):
    return pd.concat(tables).sort_values("time", kind="stable", ignore_index=True)


def ordinary(start, stop, seed=0):
    """Twenty hosts, each with six flows in ten minutes from 8 to 18, and a tenth of that else."""
    rng, tables = np.random.default_rng([seed, start]), []
    for service in SERVICES:
        hours = rng.uniform(start, stop, 240 * (stop - start))
        hours = hours[(abs(hours % 24 - 13) < 5) | (rng.random(len(hours)) < 0.1)]
        count = len(hours)
        hosts = rng.choice([f"10.0.1.{n}" for n in range(20)], count)
        to = rng.choice(SITES if service == "ssl" else ["10.0.0.2", "10.0.0.3"], count)
        tables.append(flows(hours, hosts, to, service, seed=seed))
    return merged(*tables)


def at_random(start, minutes, count):
    return start + np.sort(np.random.default_rng(count).uniform(0, minutes / 60, count))


def sweep(start, host, count=250, **more):
    neighbours = [f"10.0.2.{n}" for n in range(count)]
    return flows(at_random(start, 10, count), host, neighbours, "smb", **more)


def bootstrap(*added, **options):
    seed = merged(ordinary(0, 24), *added)
    return Monitor.bootstrap(seed, by="host", shared=True, **options)


@functools.cache
def _parts():
    return bootstrap().parts()


def watching():
    """A fresh copy of the monitor of a clean seed."""
    return Monitor(_parts())


def told(monitor, *tables, kind="opened"):
    return [event for event in monitor.observe(merged(*tables)).events if event["event"] == kind]
