"""What operators look at: metrics for Prometheus, and the report."""

from stream_skel.monitoring.monitor import Monitor
from stream_skel.monitoring.server import serving

__all__ = ["Monitor", "serving"]
