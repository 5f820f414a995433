"""Takes the healthy classes back when a slow fault that they followed is repaired."""

from collections.abc import Callable, Iterator

import msgspec
import numpy as np

from stream_skel.model import SkeletonClassifier
from stream_skel.model.records import Change, Decisions
from stream_skel.pipeline.stage import Stretch

_FOLLOWED = 200  # readings in trouble that are taken for healthy; no repair's lag gives so many
_LATEST = 16  # readings at the end of the trouble, by which its repair is judged
_STRANGE = 3  # of them flagged, which chance does not give


class Repairs(msgspec.Struct, array_like=True):
    """A class may drift with a sensor in trouble and keep its name. But it would then call the
    repair strange, and a proposal would have the healthy readings for good."""

    sensors: list[int] = []
    """Those that have been in trouble since none was."""
    unflagged: int = 0
    """The readings meanwhile that the classifier took for healthy."""
    latest: list[bool] = []
    """Whether it flagged each of the latest."""

    def observe(
        self, model: SkeletonClassifier, stretch: Stretch, observe: Callable[[slice], Decisions]
    ) -> Iterator[Decisions]:
        """The decisions of `observe` on the stretch's parts, in order."""
        if stretch.timed:  # its features have the wander taken off that is accepted as normal
            model.follows_drift = False
        if stretch.timed or not (self.sensors or stretch.trouble.any()):
            yield observe(slice(0, len(stretch)))
            return
        troubled, start = np.count_nonzero(stretch.trouble, axis=1) > 0, 0
        for stop in [*(np.flatnonzero(np.diff(troubled)) + 1).tolist(), len(stretch)]:
            dropped = [] if troubled[start] else self._end(model)
            decisions = observe(slice(start, stop))
            if troubled[start]:
                self._follow(stretch.trouble[start:stop], decisions.flagged)
            yield decisions._replace(changes=dropped + decisions.changes)
            start = stop

    def _follow(self, trouble: np.ndarray, flagged: np.ndarray) -> None:
        self.sensors = sorted({*self.sensors, *np.flatnonzero(trouble.any(0)).tolist()})
        self.unflagged += len(flagged) - int(np.count_nonzero(flagged))
        self.latest = (self.latest + flagged[-_LATEST:].tolist())[-_LATEST:]

    def _end(self, model: SkeletonClassifier) -> list[Change]:
        dropped = []
        if self.unflagged >= _FOLLOWED and sum(self.latest) >= _STRANGE:
            features = [name for j, name in enumerate(model.numeric_features) if j in self.sensors]
            dropped = model.undo_drift(features)
        self.sensors, self.unflagged, self.latest = [], 0, []
        return [Change(0, "expired", name) for name in dropped]
