"""The kernel that takes each reading of a mixed batch through its own source's kernels."""

from typing import Any

import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.jit.linking import by_address, unpack
from stream_skel.pipeline.health import checking, clock
from stream_skel.pipeline.normal import judging
from stream_skel.pipeline.normal.judging import Readings, Verdicts
from stream_skel.policy import learner
from stream_skel.policy.deciding import UNKNOWN

LENGTH, STOPPED, BLOCK_IS_DUE = range(3)
"""The places in a backlog's `progress`."""
LAST, LEFT = -1, -2
"""In place of a class: the reading ended its source's backlog, or was not taken at all."""

_count_intervals = by_address(clock.count_intervals)
_count_seconds = by_address(clock.count_seconds)
_check, _judge = by_address(checking.check), by_address(judging.judge)
_observe_rows = by_address(learner.observe_rows)


@inner
def _check_health(n: int, sent: Any, health: Any, given: Readings) -> bool:
    """Returns whether a sensor's condition has changed, or a value is past a hard limit."""
    numbers, times, latest_times, longest, limits = sent
    sensors, beat, nothing_garbled, failing = health
    now = slice(n, n + 1)
    if beat[0]:
        beat[1] = _count_intervals(times[now], beat[1], beat[0], given.intervals[now])
    if len(given.seconds):
        _count_seconds(times[now], latest_times, longest, given.seconds[now])
    rows, values = numbers[: n + 1], given.values
    is_news = _check(rows, nothing_garbled, given.intervals, sensors, n, values, failing) == n
    for j in range(len(sensors)):
        if failing[n, j]:
            given.codes[n, j] = numbers[n, j]
        shown = numbers[n, j] if sensors[j].turn else values[n, j]
        is_news |= shown < limits[0, j] or shown > limits[1, j]
    return is_news


@inner
def _classify(n: int, bank: Any, classes: Any, values: np.ndarray, novelty: float) -> bool:
    """Returns whether the reading is flagged, or the classifier has a request."""
    no_labels, explained, no_text, decisions = classes
    codes, status, _, flagged, _ = decisions
    has_a_value = False
    for value in values[n]:
        has_a_value |= not np.isnan(value)
    codes[n], status[n], flagged[n], explained[n] = 0, UNKNOWN, False, novelty <= 1
    if has_a_value:
        known = explained, no_text
        _observe_rows(bank, values[: n + 1], no_labels, no_labels, known, n, 0, decisions)
    return flagged[n] or bank.head.wanted != 0


@lean
def advance(
    like: Any,
    addresses: np.ndarray,
    rows: np.ndarray,
    numbers: np.ndarray,
    times: np.ndarray,
    hours: np.ndarray,
    classes: np.ndarray,
    status: np.ndarray,
    novelty: np.ndarray,
) -> int:
    """Judge each of a batch's `rows`, and add it to the backlog at its address, unless that is 0.

    `hours` and `classes` have a place for each of `rows`, and the other arrays are the batch's.
    A backlog stops when it is full, or at a reading that a stage must see at once. Gives the count
    of rows whose class is `LAST` or `LEFT`.
    """
    undecided = 0
    for place, row in enumerate(rows):
        classes[place] = LEFT
        undecided += 1
        if not addresses[place]:
            continue
        bank, (progress, sent, health, normal, classifier) = unpack(like, addresses[place])
        if progress[STOPPED]:
            continue
        readings, skeletons, room, state, verdicts = normal
        given, out, n = Readings(*readings), Verdicts(*verdicts), progress[LENGTH]
        for j in range(given.values.shape[1]):
            sent[0][n, j] = numbers[row, j]
        sent[1][n], progress[LENGTH] = times[row], n + 1
        if len(given.hours):
            given.hours[n] = hours[place]
        stops = _check_health(n, sent, health, given)
        so_far = (given.values[: n + 1],) + readings[1:]  # noqa: RUF005
        is_due = _judge(so_far, skeletons, room, state, verdicts, n) == n
        stops |= _classify(n, bank, classifier, given.values, out.novelty[n])
        for trouble in out.trouble[n]:
            stops |= trouble != 0
        if stops or is_due or n + 1 == len(given.values):
            progress[STOPPED], progress[BLOCK_IS_DUE], classes[place] = 1, is_due, LAST
        else:
            decisions = classifier[3]
            classes[place], status[row] = decisions[0][n], decisions[1][n]
            novelty[row] = out.novelty[n]
            undecided -= 1
    return undecided
