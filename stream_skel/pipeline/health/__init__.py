"""The first stage of a source's chain: which sensors can be believed, and how to read them."""

from stream_skel.pipeline.health.stage import Health

__all__ = ["Health"]
