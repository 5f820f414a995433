"""Metrics for Prometheus, and the runbook for the pages that they cause."""

from stream_skel.monitoring.metrics import Metrics
from stream_skel.monitoring.server import serving

__all__ = ["Metrics", "serving"]
