"""What operators look at: metrics for Prometheus, and the report."""

from stream_skel.monitoring.metrics import Metrics
from stream_skel.monitoring.server import serving

__all__ = ["Metrics", "serving"]
