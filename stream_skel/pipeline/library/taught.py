"""Examples of the faults that a model has as classes, where no alert has shown them."""

from collections.abc import Iterator

import numpy as np

from stream_skel.model import SkeletonClassifier
from stream_skel.pipeline.library.lessons import Example
from stream_skel.pipeline.library.signature import of_shifts
from stream_skel.pipeline.stage import Context


def examples(model: SkeletonClassifier, context: Context) -> Iterator[Example]:
    """Each one's signature comes from what sets its class apart from the nearest healthy one."""
    sensors = context.settings.sensors
    for name in sorted(model.known_names, key=str):
        if model.class_name(name, alerting=True) == name and (apart := model.departure(name)):
            # Format 1 gave a meter's rate a name of its own.
            moves = {str(feature).removesuffix(" (rate)"): sd for feature, sd in apart.items()}
            shifts = np.array([moves.get(sensor, 0.0) for sensor in sensors])
            id = "/".join(filter(None, [context.name, f"class-{name}"]))
            signatures = [of_shifts(shifts, sensors)]
            yield Example(context.settings.fingerprint, id, name, signatures, is_rough=True)
