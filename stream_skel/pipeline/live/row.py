"""One reading and all that the kernels make of it, as one record.

A thousand sources do not fit in the processor's cache. So the kernels write on one such row, which
they all share, and a source keeps each finished row in one piece.
"""

import numpy as np

from stream_skel.model.engine import Engine
from stream_skel.model.frames import objects
from stream_skel.model.records import Label
from stream_skel.pipeline.normal.judging import Verdicts
from stream_skel.readings import NO_TIME, Batch

DECISIONS = "class", "status", "own_novelty", "flagged", "blame"
"""The fields that are the classifier's."""
OF_THE_LAST = "figures", "blame", "trouble"
"""Those that say nothing of a reading unless it stops its backlog, and so is the last."""
_OF_KERNELS = "codes", "intervals", "seconds", "hours", "label", "vouched", "explained"
"""Those that no stage reads."""


class Row:
    def __init__(self, sensors: int) -> None:
        absent = np.full((1, sensors), np.nan)
        fields = {
            "numbers": absent,
            "time": np.full(1, NO_TIME),
            "values": absent,
            "codes": absent,
            "failing": np.zeros((1, sensors), bool),
            "intervals": np.ones(1),
            "seconds": np.zeros(1),
            "hours": np.zeros(1, np.int64),
            "label": np.zeros(1, np.int64),
            "vouched": np.zeros(1, bool),
            "explained": np.zeros(1, bool),
            **Verdicts.empty(1, sensors)._asdict(),
            **dict(zip(DECISIONS, Engine.blank_decisions(1, sensors).arrays(), strict=True)),
        }
        layouts = {name: (name, array.dtype, array.shape[1:]) for name, array in fields.items()}
        others = [layouts.pop(name) for name in (*OF_THE_LAST, *_OF_KERNELS)]
        kept = sorted(layouts.values(), key=lambda field: -field[1].itemsize)  # for no padding
        self.dtype, self.kept = np.dtype(kept + others, align=True), np.dtype(kept, align=True)
        """The whole row, and the start of it that a backlog keeps of every reading."""
        blank, row = np.zeros((2, 1), self.dtype)
        for name, array in fields.items():
            blank[name] = array
        self.fields = {name: row[name] for name in fields}
        self.words = blank.view(np.int64), row.view(np.int64)
        """A blank row and the row itself, in the form in which a kernel copies them."""
        self.verdicts = Verdicts(*map(self.fields.__getitem__, Verdicts._fields))
        self.decisions = tuple(map(self.fields.__getitem__, DECISIONS))
        self.batch = Batch(absent, fields["time"])
        self.needs_hours = False
        """Whether any source follows the clock."""
        self.names = objects([None])
        """Those of all the sources' classes, so that one look-up names a batch's decisions."""
        self._places: dict[str, int] = {repr(None): 0}

    def place_of(self, name: Label | None) -> int:
        """Among `names`, in which 1 and True are two."""
        if repr(name) not in self._places:
            self._places[repr(name)] = len(self.names)
            self.names = objects([*self.names, name])
        return self._places[repr(name)]
