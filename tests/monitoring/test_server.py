from urllib.error import HTTPError

import numpy as np
import pytest

from scripts.local.stack import get
from stream_skel import cli
from stream_skel.cli.metrics import monitored
from stream_skel.errors import SkelError
from stream_skel.monitoring import Metrics, serving
from stream_skel.monitoring.metrics import LIVE_SECONDS
from tests.monitoring.plant import Scrape


def status(port, path):
    try:
        get(f"http://127.0.0.1:{port}{path}")
    except HTTPError as error:
        return error.code
    return 200


def test_probes_follow_the_loop():
    now = 0
    metrics = Metrics("t", lambda: now)
    with serving(metrics, 0) as port:

        def probes():
            return status(port, "/healthz"), status(port, "/readyz")

        assert probes() == (200, 503)
        metrics.beat(ready=True)
        assert probes() == (200, 200)
        now += LIVE_SECONDS + 1
        assert probes() == (503, 503)
        metrics.beat(ready=False)
        assert probes() == (200, 503)
        assert status(port, "/") == 404


def test_the_service_reports():
    metrics = Metrics("t")
    metrics.observe("decision_latency_seconds", np.array([0.02, 0.3, -5]))  # clocks may disagree
    for outcome in ("committed", "committed", "aborted"):
        metrics.add("commits_total", 1, outcome)
    metrics.add("restores_total", 1)
    metrics.add("restore_seconds_total", 1.5)
    with serving(metrics, 0) as port:
        scrape = Scrape(get(f"http://127.0.0.1:{port}/metrics").decode())
    assert scrape.by("commits_total", "outcome") == {"committed": 2, "aborted": 1}
    buckets = scrape.by("decision_latency_seconds_bucket", "le")
    assert [buckets[le] for le in ("0.01", "0.025", "0.25", "+Inf")] == [1, 2, 2, 3]
    assert scrape.total("decision_latency_seconds_sum") == pytest.approx(0.32)
    assert (scrape.total("restores_total"), scrape.total("restore_seconds_total")) == (1, 1.5)
    assert all(sample.name.startswith("stream_skel_") for sample in scrape.samples)


def test_a_busy_or_impossible_port_gets_a_message():
    with serving(Metrics("t"), 0) as busy:
        for port in (busy, 70_000):
            with pytest.raises(SkelError, match="--metrics-port"), serving(Metrics("t"), port):
                pass


def test_by_default_nothing_listens_and_the_host_is_loopback():
    args = cli._parser(["demo"]).parse_args(["demo"])
    assert args.metrics_host == "127.0.0.1"
    with monitored(args, "t") as metrics:
        assert metrics is None
