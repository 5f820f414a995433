"""Measure the processor time that scrapes take, as a share of the time between them.

    python -m scripts.benchmark.scrape_cost [--sources 1000]

Every source changes between scrapes, and the clock is simulated, so that the run is short.
"""

import argparse
import gzip
import time
from itertools import islice

import numpy as np
import pandas as pd
from prometheus_client import generate_latest

from stream_skel import Monitor, simulation
from stream_skel.monitoring import Metrics
from stream_skel.monitoring.catalogue import PREFIX
from stream_skel.readings import read_frame

INTERVAL = 15
SCRAPES = 40
SEED_READINGS = 300


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sources", type=int, default=1000)
    names = [f"pump-{number}" for number in range(parser.parse_args().sources)]
    pump = simulation.pump()
    taken = islice(pump, SEED_READINGS * len(names))
    seed = pd.DataFrame([reading | {"mode": mode} for reading, mode in taken])
    monitor = Monitor.bootstrap(
        seed.assign(pump=np.repeat(names, SEED_READINGS)), by="pump", label="mode"
    )
    schema = monitor.settings.schema.with_label(None)

    now = 0.0
    metrics = Metrics("pumps", lambda: now)
    metrics.watch(monitor)
    batch_sources = names * max(20, 20_000 // len(names))
    deciding = counting = scraping = 0.0
    for _ in range(SCRAPES):
        frame = pd.DataFrame([reading for reading, _ in islice(pump, len(batch_sources))])
        batch = read_frame(schema, frame.assign(pump=np.sort(batch_sources)))
        now += INTERVAL
        started = time.process_time()
        outcome = monitor.process(batch)
        decided = time.process_time()
        metrics.count(outcome)
        counted = time.process_time()
        text = generate_latest(metrics)
        gzip.compress(text)
        deciding += decided - started
        counting += counted - decided
        scraping += time.process_time() - counted

    series = [line for line in text.decode().splitlines() if not line.startswith("#")]
    [age] = [line.split()[-1] for line in series if line.startswith(PREFIX + "survey_age_seconds")]
    print(
        f"{len(names):,} sources, {len(series)} series. A scrape takes "
        f"{1000 * scraping / SCRAPES:.1f} ms, {scraping / SCRAPES / INTERVAL:.2%} of {INTERVAL} s. "
        f"The oldest figure is {float(age):.0f} s old. "
        f"Counting adds {counting / deciding:.1%} to deciding."
    )


if __name__ == "__main__":
    main()
