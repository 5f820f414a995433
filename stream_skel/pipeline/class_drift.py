"""When a source's classes must not follow its readings."""

from collections.abc import Callable, Iterator
from itertools import compress

import msgspec
import numpy as np

from stream_skel.model import SkeletonClassifier
from stream_skel.model.records import Decisions
from stream_skel.pipeline.stage import Stretch

_LOOK = 64  # readings in trouble between two looks; more than trouble outlasts its repair by
_UNFLAGGED = 48  # of them, that show a healthy class going along with the trouble


class DriftBrake(msgspec.Struct, array_like=True):
    """A class that followed a slow fault would call its repair strange.

    So once the classifier is seen to take a sensor's trouble for healthy, the healthy classes go
    back in that sensor, and hold still until it is over. Until then it decides as it would alone.
    """

    held: bool = False
    readings: int = 0
    unflagged: int = 0

    def observe(
        self, model: SkeletonClassifier, stretch: Stretch, observe: Callable[[slice], Decisions]
    ) -> Iterator[Decisions]:
        """The decisions of `observe` on the stretch's parts, in order."""
        if stretch.timed:  # its features have the wander taken off that is accepted as normal
            model.follows_drift = False
        if stretch.timed or not (self.held or self.readings or stretch.trouble.any()):
            yield observe(slice(0, len(stretch)))
            return
        troubled, start = np.count_nonzero(stretch.trouble, axis=1) > 0, 0
        for end in [*(np.flatnonzero(np.diff(troubled)) + 1).tolist(), len(stretch)]:
            if not troubled[start]:
                model.follows_drift = self.held or model.follows_drift
                self.held, self.readings, self.unflagged = False, 0, 0
            while start < end:
                looking = troubled[start] and not self.held
                stop = min(start + _LOOK - self.readings, end) if looking else end
                yield (decisions := observe(slice(start, stop)))
                if looking:
                    self._look(model, decisions.flagged, stretch.trouble[stop - 1])
                start = stop

    def _look(self, model: SkeletonClassifier, flagged: np.ndarray, trouble: np.ndarray) -> None:
        self.readings += len(flagged)
        self.unflagged += len(flagged) - int(np.count_nonzero(flagged))
        if self.readings >= _LOOK:
            self.held, self.readings, self.unflagged = self.unflagged >= _UNFLAGGED, 0, 0
        if self.held:
            model.undo_drift(list(compress(model.numeric_features, trouble)))
            model.follows_drift = False
