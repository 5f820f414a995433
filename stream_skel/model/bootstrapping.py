"""A seed batch as the user gives it, checked and made into a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.model import inputs
from stream_skel.model.engine import Engine
from stream_skel.model.frames import Table
from stream_skel.model.labels import UNLABELLED, factorise
from stream_skel.model.records import Feature
from stream_skel.model.settings import Settings
from stream_skel.model.text import Text
from stream_skel.model.text_columns import columns_of
from stream_skel.model.words import is_text
from stream_skel.policy.sampling import Progress


def _columns(
    table: Table, features: list[Feature] | None, text: Sequence[Feature]
) -> list[Feature]:
    """The engine's columns: a number has one, and a text feature several in its place."""
    names = [inputs.plain(name) for name in features or [*table.columns, *table.text]]
    inputs.check_features(names)
    inputs.check_names(names)
    textual: set[Feature] = {text} if isinstance(text, str) else set(text)
    for name in textual.difference(names):
        raise SkelError(f"`text` names {name!r}, which is no column of the seed. Leave it out.")
    textual.update(table.text)
    textual.update(n for n in table.may_be_text() if n in names and is_text(table.column(n)))
    columns = [column for n in names for column in (columns_of(n) if n in textual else [n])]
    inputs.check_features(columns)
    return columns


def bootstrapped(
    settings: Settings,
    table: Table,
    y: Any,
    features: list[Feature] | None,
    text_features: Sequence[Feature],
    prefix: str,
    progress: Progress,
) -> tuple[Engine, Text]:
    """`SkeletonClassifier.bootstrap` has the arguments; `prefix` starts the proposals' names."""
    columns = _columns(table, features, text_features)
    text = Text(columns)
    rows, words = text.rows(table, columns)
    inputs.screen(rows, columns, empty_ok=True)
    given, labels = UNLABELLED if y is None else factorise(y, len(rows))
    usable = ~np.isnan(rows).all(1)
    if not usable.any():
        raise SkelError("The seed batch has no values. Give it at least one row and one feature.")
    if not usable.all():
        rows = rows[usable]
        if y is not None:
            given, labels = factorise([labels[i] for i in given[usable]], len(rows))
    text.learn(words, settings.false_alarm_rate)
    text.remember(words)
    engine = Engine(settings, columns, warm_up=0)
    engine.register.prefix = prefix
    engine.bootstrap(rows, given, labels, progress)
    return engine, text
