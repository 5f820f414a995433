"""Examples of the faults that a model has as classes, where no alert has shown them."""

from collections.abc import Iterator, Sequence

import numpy as np

from stream_skel.model import SkeletonClassifier
from stream_skel.model.records import Label
from stream_skel.pipeline.library.lessons import Example
from stream_skel.pipeline.library.signature import Signature, of_shifts
from stream_skel.pipeline.stage import Context


def signature(model: SkeletonClassifier, name: Label, sensors: Sequence[str]) -> Signature:
    """From what sets a class apart from the nearest healthy one."""
    # Format 1 gave a meter's rate a name of its own.
    moves = {str(each).removesuffix(" (rate)"): sd for each, sd in model.departure(name).items()}
    return of_shifts(np.array([moves.get(sensor, 0.0) for sensor in sensors]), sensors)


def examples(model: SkeletonClassifier, context: Context) -> Iterator[Example]:
    for name in sorted(model.known_names, key=str):
        if model.class_name(name, alerting=True) == name and model.departure(name):
            id = "/".join(filter(None, [context.name, f"class-{name}"]))
            signatures = [signature(model, name, context.settings.sensors)]
            yield Example(context.settings.fingerprint, id, name, signatures, is_rough=True)
