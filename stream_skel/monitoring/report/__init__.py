"""A model as one web page. Only this subpackage imports matplotlib."""

from stream_skel.monitoring.report.page import page

__all__ = ["page"]
