"""Text features that tell how a source is running, as flags among the skeletons' columns."""

import msgspec
import numpy as np

from stream_skel.pipeline.normal import statistics
from stream_skel.pipeline.normal.tuning import TUNING
from stream_skel.pipeline.stage import Stretch


class Context(msgspec.Struct):
    """With no word, or a new one, the sensors alone tell the way of running."""

    feature: int
    words: list[str]
    holds: bool
    """Whether a word holds until the next, as where it is sent only on a change."""
    latest: int = -1

    def flags(self, stretch: Stretch) -> np.ndarray:
        """(n, words), with NaN in a row that has none of them."""
        codes, values = stretch.categories[self.feature]
        place_of = {word: place for place, word in enumerate(self.words)}
        used, codes = np.unique(codes, return_inverse=True)
        absent = np.nan if self.holds else -1
        places = [place_of.get(str(values[c]), -1) if c >= 0 else absent for c in used.tolist()]
        chosen = np.r_[self.latest, np.array(places, float)[codes]]
        chosen = statistics.carried_forward(chosen[:, None])[1:]
        self.latest = int(chosen[-1, 0])
        return np.where(chosen < 0, np.nan, chosen == np.arange(len(self.words)))


def flags_of(contexts: list[Context], stretch: Stretch) -> np.ndarray:
    if not contexts:
        return np.empty((len(stretch), 0))
    return np.hstack([context.flags(stretch) for context in contexts])


def find_contexts(seed: Stretch) -> list[Context]:
    """The text features that have few words, and explain some sensor."""
    contexts = []
    for feature, (codes, values) in enumerate(seed.categories):
        sizes = np.bincount(codes[codes >= 0])
        common = sorted(
            str(values[c]) for c in np.flatnonzero(sizes >= TUNING.fewest_alike).tolist()
        )
        if len(common) < 2 or np.count_nonzero(sizes) > TUNING.most_extra:
            continue
        for column in seed.values.T:
            rows = ~np.isnan(column) & (codes >= 0)
            if rows.any() and statistics.explained(column[rows], codes[rows]) > TUNING.explains:
                holds = bool(np.mean(codes < 0) > 0.5) and not seed.mixed
                contexts.append(Context(feature, common, holds))
                break
    return contexts
