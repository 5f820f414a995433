"""What is wrong now in an open alert, and when it has become so much worse that it pages again."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from stream_skel.pipeline import knowledge
from stream_skel.pipeline.alerts.episode import Episode, figure_of, number, with_shares
from stream_skel.pipeline.alerts.forecast import forecast
from stream_skel.pipeline.alerts.recorder import Recorder
from stream_skel.pipeline.alerts.records import Blame, Figure
from stream_skel.pipeline.alerts.tuning import TUNING
from stream_skel.pipeline.settings import Settings


def size(episode: Episode, recorder: Recorder) -> float:
    """That of its worst sensor in trouble."""
    return float(recorder.sensors["size"][episode.troubled()].max(initial=0.0))


def _strange_share(episode: Episode, recorder: Recorder, now: int) -> float:
    """Of its latest readings."""
    strange = recorder.strange().since(episode.entry.start).readings
    return len(strange) / max(now - int(strange[0]), 1) if len(strange) else 0.0


def blamed(episode: Episode, recorder: Recorder, settings: Settings, now: int) -> list[Blame]:
    """The sensors in trouble, with their latest values. While none is, all that have been."""
    if not episode.members:
        rate = Figure("rate", _strange_share(episode, recorder, now), settings.false_alarm_rate)
        blames = episode.most_blamed()
        return [
            replace(blame, figure=rate) if blame.trouble == "rate" else blame for blame in blames
        ]
    blames, limits = [], knowledge.hard_limits(settings)
    for sensor in episode.troubled() or episode.members:
        state, blame = recorder.sensors[sensor], episode.blames[settings.sensors[sensor]]
        blame = replace(blame, actual=number(state["actual"]), expected=number(state["expected"]))
        if episode.members[sensor] is None:
            blame = replace(
                blame,
                share=max(float(state["size"]), TUNING.critical if state["past"] else 1.0),
                figure=figure_of(state["figure_kind"], state["figure"], state["usual_figure"]),
                forecast=forecast(episode, recorder, sensor, limits[:, sensor]),
            )
        blames.append(blame)
    return with_shares(blames)


def worsens(
    episode: Episode, others: Sequence[Episode], recorder: Recorder, settings: Settings, now: int
) -> bool:
    """Bring its severity up to date, and say whether that is worth a page.

    A sensor that a later alert among `others` has taken over is that one's to escalate.
    """
    entry, states = episode.entry, recorder.sensors
    later = [other for other in others if other.entry.opened.reading > entry.opened.reading]
    own = [j for j in episode.troubled() if not any(j in other.troubled() for other in later)]
    was_critical, passes_limit = entry.severity == "critical", False
    for sensor in own:
        blame = episode.blames[settings.sensors[sensor]]
        if states["past"][sensor] and blame.limit is None and blame.name in settings.limits:
            ends = [end for end in settings.limits[blame.name] if end is not None]
            nearest = min(ends, key=lambda end: abs(end - states["actual"][sensor]))
            episode.blames[blame.name], passes_limit = replace(blame, limit=nearest), True
            states["ceiling"][sensor] = math.inf  # or the leap that passed it would page again
    worst = float(states["size"][own].max(initial=0.0))
    entry.size = max(entry.size, worst)
    is_worse = passes_limit or worst >= episode.escalates_at
    if is_worse:
        latest = float(states["distance"][own].max(initial=worst))  # a reading ahead of its size
        episode.escalates_at = max(episode.escalates_at, TUNING.critical * latest)
    states["escalates_at"][own] = episode.escalates_at
    is_critical = is_worse or _is_a_takeover(episode, recorder, settings, now)
    entry.severity = "critical" if is_critical else entry.severity
    entry.further_escalations += was_critical and is_worse
    return is_worse or is_critical > was_critical


def _is_a_takeover(episode: Episode, recorder: Recorder, settings: Settings, now: int) -> bool:
    """Whether a surge is of a class that pages at a lone reading, or is most of what is sent."""
    if not episode.surging or episode.members:
        return False
    if not set(settings.page_on).isdisjoint(episode.entry.classes):
        return True
    of_words = any(name in settings.categories for name in episode.blames)
    return of_words and _strange_share(episode, recorder, now) >= TUNING.mostly_strange


def past_limits(believed: np.ndarray, actual: np.ndarray, settings: Settings) -> np.ndarray:
    """As `Recorder.record` takes them. A value that health withholds says nothing."""
    if not settings.limits:
        return np.zeros((0, 0))
    return np.where(np.isnan(believed), math.nan, knowledge.past_limits(actual, settings))
