"""The rates stage: strange readings that come far more often than usual."""

from stream_skel.pipeline.rates.stage import Rates

__all__ = ["Rates"]
