"""The second stage of a source's chain: each sensor against what is expected of it.

docs/expectation.md explains the method.
"""

from stream_skel.pipeline.expectation.stage import Expectation

__all__ = ["Expectation"]
