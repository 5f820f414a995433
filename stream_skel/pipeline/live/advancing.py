"""The kernel that takes each reading of a mixed batch through its own source's kernels."""

from typing import Any

import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.jit.linking import by_address, unpack
from stream_skel.jit.prefetching import prefetch, prefetch_at
from stream_skel.pipeline.health import checking, clock
from stream_skel.pipeline.normal import judging
from stream_skel.pipeline.normal.judging import Readings, Verdicts
from stream_skel.policy import learner
from stream_skel.policy.deciding import UNKNOWN

LENGTH, IS_OVER, BLOCK_IS_DUE, READINGS_BEFORE, ROOM = range(5)
"""The places in a backlog's `progress`."""
_FIRST = Readings._fields.index("first")
_AFTER_FIRST = _FIRST + 1
_TABLE_BYTES = 3072  # about what a backlog or a bank takes to say where its arrays are
_SWEPT_BYTES = 8192  # of an array that a reading goes through; the processor foresees the rest
_SAMPLED_BYTES = 256  # of one of the classifier's, of which a reading needs little

_count_intervals = by_address(clock.count_intervals)
_count_seconds = by_address(clock.count_seconds)
_check, _judge = by_address(checking.check), by_address(judging.judge)
_observe_rows = by_address(learner.observe_rows)


@inner
def _copy(original: np.ndarray, copy: np.ndarray) -> None:
    for place in range(len(copy)):
        copy[place] = original[place]


@inner
def _check_health(sent: Any, health: Any, given: Readings) -> bool:
    """Returns whether a sensor's condition has changed, or a value is past a hard limit."""
    numbers, time, latest_times, longest, limits = sent
    sensors, beat, nothing_garbled, failing = health
    if beat[0]:
        beat[1] = _count_intervals(time, beat[1], beat[0], given.intervals)
    if len(given.seconds):
        _count_seconds(time, latest_times, longest, given.seconds)
    values = given.values
    is_news = _check(numbers, nothing_garbled, given.intervals, sensors, 0, values, failing) == 0
    for j in range(len(sensors)):
        if failing[0, j]:
            given.codes[0, j] = numbers[0, j]
        shown = numbers[0, j] if sensors[j].turn else values[0, j]
        is_news |= shown < limits[0, j] or shown > limits[1, j]
    return is_news


@inner
def _classify(bank: Any, classifier: Any, given: Readings, verdicts: Verdicts) -> bool:
    """Returns whether the reading is flagged."""
    (first, label), explained, no_text, decisions = classifier
    codes, status, _, flagged, _ = decisions
    codes[0], status[0], flagged[0], explained[0] = 0, UNKNOWN, False, verdicts.novelty[0] <= 1
    for value in given.values[0]:
        if not np.isnan(value):  # health may have left it none
            known = explained, no_text
            _observe_rows(bank, given.values, first, label, known, 0, 0, decisions)
            break
    return bool(flagged[0])


@inner
def _starts_at(addresses: np.ndarray, place: int) -> bool:
    return place < len(addresses) and addresses[place] not in (0, addresses[place - 1])


@inner
def _fetch_ahead(like: Any, addresses: np.ndarray, place: int) -> None:
    """A fleet does not fit in the processor's cache, and waiting for memory takes half the time.

    Fetched first is a source's backlog, then its bank's table, and last the arrays that they name.
    """
    if _starts_at(addresses, place + 1):
        bank, (progress, kept, _, _, health, normal, _, _) = unpack(like, addresses[place + 1])
        _, skeletons, room, state, _ = normal
        next_row = kept[0][progress[LENGTH] :][:1]
        prefetch((health, skeletons, room, state[:4], next_row), _SWEPT_BYTES)
        prefetch(bank, _SAMPLED_BYTES)
    if _starts_at(addresses, place + 2):
        bank, arrays = unpack(like, addresses[place + 2])
        prefetch_at(bank, _TABLE_BYTES)
        prefetch(arrays[0], _SWEPT_BYTES)
    if _starts_at(addresses, place + 3):
        prefetch_at(addresses[place + 3], _TABLE_BYTES)


@lean
def advance(
    like: Any,
    addresses: np.ndarray,
    rows: np.ndarray,
    numbers: np.ndarray,
    times: np.ndarray,
    hours: np.ndarray,
    labels: np.ndarray,
    classes: np.ndarray,
    decided: np.ndarray,
    status: np.ndarray,
    novelty: np.ndarray,
) -> int:
    """Judge each of a batch's `rows`, and add it to the backlog at its address, unless that is 0.

    `hours`, `labels` and `classes` have a place for each of `rows`, though the first two may be
    empty; the other arrays are the batch's. A label is as `Backlog.code_of` gives it, and a class
    as `Row.place_of` does.
    A backlog stops when it is full, or at a reading that Python must see at once. That reading's
    address is left as it is, and the others are set to 0. Gives the number of rows decided.
    """
    count = 0
    for place, row in enumerate(rows):
        _fetch_ahead(like, addresses, place)
        address, addresses[place], classes[place] = addresses[place], 0, 0
        if not address:
            continue
        bank, arrays = unpack(like, address)
        progress, (kept, last), (blank, words), sent, health, normal, classifier, names = arrays
        if progress[IS_OVER] or progress[BLOCK_IS_DUE] or bank.head.wanted:
            continue
        readings, skeletons, room, state, wanted = normal
        given, verdicts, n = Readings(*readings), Verdicts(*wanted), progress[LENGTH]
        _copy(blank, words)
        _copy(numbers[row], sent[0][0])
        sent[1][0] = times[row]
        if len(given.hours):
            given.hours[0] = hours[place]
        if len(labels):
            classifier[0][1][0], given.vouched[0] = abs(labels[place]), labels[place] > 0

        is_over, first = _check_health(sent, health, given), progress[READINGS_BEFORE] + n
        counted = readings[:_FIRST] + (first,) + readings[_AFTER_FIRST:]  # noqa: RUF005
        is_due = _judge(counted, skeletons, room, state, wanted, 0) == 0
        is_over |= _classify(bank, classifier, given, verdicts) or n + 1 == progress[ROOM]
        for j, trouble in enumerate(verdicts.trouble[0]):
            is_over |= trouble != 0 or abs(verdicts.departure[0, j]) > 1

        _copy(words, kept[n])
        if is_over:
            _copy(words, last)
        progress[LENGTH], progress[IS_OVER], progress[BLOCK_IS_DUE] = n + 1, is_over, is_due
        addresses[place] = address if is_over or is_due or bank.head.wanted else 0
        classes[place], status[row] = names[classifier[3][0][0]], classifier[3][1][0]
        decided[row], novelty[row] = True, verdicts.novelty[0]
        count += 1
    return count
