"""A streaming classifier that notices what it has never seen."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stream_skel.clustering.c_means import CMeans
    from stream_skel.clustering.soft_agglomerative import SoftAgglomerative
    from stream_skel.errors import SkelError
    from stream_skel.model import Decision, SkeletonClassifier
    from stream_skel.pipeline.monitor import Monitor

__all__ = ["CMeans", "Decision", "Monitor", "SkelError", "SkeletonClassifier", "SoftAgglomerative"]

# Names load on first use, so that `stream-skel --help` imports neither numba nor River.
_HOMES = {
    "CMeans": "clustering.c_means",
    "Decision": "model",
    "Monitor": "pipeline.monitor",
    "SkelError": "errors",
    "SkeletonClassifier": "model",
    "SoftAgglomerative": "clustering.soft_agglomerative",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
