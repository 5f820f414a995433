"""An angle is judged with no break at the end of its scale, and shown on that scale."""

import numpy as np

from stream_skel.pipeline.stage import Stretch


def put_on_scale(stretch: Stretch, sensors: np.ndarray) -> None:
    """Rewrite the angles' actual and expected values, once they have been judged.

    An expected value stays beside an actual one that is in its band, so that 1 is not far from 359.
    """
    if not len(angles := np.flatnonzero(sensors["turn"])):
        return
    turn, low = sensors["turn"][angles], sensors["low"][angles]
    judged, sent = stretch.actual[:, angles], stretch.numbers[:, angles]
    error = judged - stretch.expected[:, angles]
    start = np.where((sent < 0) | (np.isfinite(low) & (low < 0)), -turn / 2, 0.0)
    on_scale = start + (stretch.expected[:, angles] - start) % turn
    stretch.actual, stretch.expected = stretch.actual.copy(), stretch.expected.copy()
    stretch.actual[:, angles] = np.where(np.isnan(judged), np.nan, sent)
    is_in_band = (np.abs(error) <= stretch.band[:, angles]) & (stretch.trouble[:, angles] == 0)
    stretch.expected[:, angles] = np.where(is_in_band, sent - error, on_scale)
