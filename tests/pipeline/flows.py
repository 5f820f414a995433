"""Generated network flows, with attacks mixed in."""

import numpy as np
import pandas as pd

from stream_skel import Monitor

USUAL = pd.DataFrame(
    [
        ("tcp", "ssl", 900, 9000, 0.59),
        ("udp", "dns", 40, 120, 0.3),
        ("tcp", "http", 400, 4000, 0.1),
        ("icmp", "ping", 56, 56, 0.01),
    ],
    columns=["proto", "service", "sent", "received", "share"],
)
TELNET = {"proto": "tcp", "service": "telnet", "sent": 60, "received": 30}
UPLOAD = {"proto": "tcp", "service": "ssl", "sent": 9000, "received": 9000}
SWEEP = {"proto": "icmp", "service": "ping", "sent": 56, "received": 56}


def flows(count, seed=0, attack=None, share=1.0):
    """`share` of them, evenly spread, are the `attack`."""
    rng = np.random.default_rng([seed, count])
    table = USUAL.sample(count, replace=True, weights="share", random_state=rng, ignore_index=True)
    table = table.drop(columns="share").astype({"sent": float, "received": float})
    if attack:
        table.loc[:: round(1 / share), list(attack)] = list(attack.values())
    table[["sent", "received"]] *= rng.lognormal(0, 0.2, (count, 2))
    return table


def watching(**options):
    return Monitor.bootstrap(flows(4000), **options)


def events(outcome, kind):
    return [event for event in outcome.events if event["event"] == kind]


def pages(monitor, *tables):
    return events(monitor.observe(pd.concat(tables)), "opened")
