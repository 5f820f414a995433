"""The checks of options and tables that both estimators make."""

from collections.abc import Collection, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from stream_skel.errors import SkelError

_LARGEST = 1e100


def _refusal(name: str, value: Any, wanted: str) -> SkelError:
    return SkelError(f"{name}={value!r} is out of range. Give {wanted}.")


def check_whole(name: str, value: Any, least: int = 1, *, optional: bool = False) -> None:
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise _refusal(name, value, f"a whole number from {least} up" + ", or None" * optional)


def check_number(name: str, value: Any, least: float) -> None:
    if not isinstance(value, Real) or not float(value) >= least:
        raise _refusal(name, value, f"a number from {least} up")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise _refusal(name, value, "one of " + ", ".join(map(repr, choices)))


class Clusterer(ClusterMixin, BaseEstimator):
    """An estimator that takes a count, a seed, and a table with NaN for its missing cells."""

    n_clusters: int | None
    seed: int | None

    def _check_whole_numbers(self, *others: str) -> None:
        check_whole("n_clusters", self.n_clusters, optional=True)
        check_whole("seed", self.seed, 0, optional=True)
        for name in ("max_clusters", *others):
            check_whole(name, getattr(self, name))

    def _feature_names(self) -> Sequence[Any]:
        return getattr(self, "feature_names_in_", range(self.n_features_in_))

    def _rows_to_fit(self, X: Any) -> np.ndarray:
        rows = self._read(X, reset=True)
        if self.n_clusters is not None and self.n_clusters > len(rows):
            raise SkelError(
                f"n_clusters={self.n_clusters} is more than n_samples={len(rows)}, and each "
                "cluster needs a row. Ask for fewer, or for None to find the count."
            )
        return rows

    def _rows_to_predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "labels_")
        return self._read(X, reset=False)

    def _read(self, X: Any, *, reset: bool) -> np.ndarray:
        try:
            rows = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite=False)
        except ValueError as error:
            raise SkelError(f"X is not a table of numbers of the right shape. {error}") from error
        reach = np.fmax(np.fmax.reduce(rows), -np.fmin.reduce(rows))
        if (reach > _LARGEST).any():
            i = int((reach > _LARGEST).argmax())
            raise SkelError(
                f"Feature {self._feature_names()[i]!r} reaches {reach[i]:g}, and no distance can "
                f"be measured past {_LARGEST:g}. Mend those cells, or set them to NaN."
            )
        return rows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
