"""Has the kernels compiled, or loaded, before a worker takes on any partition."""

import itertools

from stream_skel import simulation
from stream_skel.kafka.batches.packing import Records
from stream_skel.kafka.batches.scanning import scan
from stream_skel.pipeline.monitor import Monitor

_READINGS = 600
"""For a seed, and then for each of two pumps: enough for an alert, a proposal and a warm-up."""


def precompile() -> None:
    """Run a throwaway monitor through all that a service meets: labels, a fault, a new source."""

    def pump(name: str, leaks: bool) -> list[dict[str, object]]:
        readings = itertools.islice(simulation.pump(leaks=leaks), simulation.LEAK_STARTS, None)
        return [{"pump": name, **r, "mode": m} for r, m in itertools.islice(readings, _READINGS)]

    scan(b"", 0, 0)
    Records([(None, None, None)]).pack(0, 0, 0, 0)
    healthy = pump("seeded", leaks=False)
    monitor = Monitor.bootstrap(healthy, by="pump", label="mode")
    monitor.observe(healthy, label="mode")
    monitor.observe(pump("seeded", leaks=True) + pump("new", leaks=False))
    Monitor(monitor.parts()).status()
