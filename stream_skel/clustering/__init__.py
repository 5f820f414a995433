"""Soft agglomeration, Bayesian refinement and c-means, for the bootstrap and for CR alike.

Inside this package a table is held as `columns`, of shape (features, rows), so that the kernels'
innermost loops run along the rows and vectorise at any width.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stream_skel.clustering.c_means import CMeans
    from stream_skel.clustering.soft_agglomerative import SoftAgglomerative

__all__ = ["CMeans", "SoftAgglomerative"]

# The estimators load on first use, so that `partition` does not import scikit-learn.
_MODULES = {"CMeans": "c_means", "SoftAgglomerative": "soft_agglomerative"}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
