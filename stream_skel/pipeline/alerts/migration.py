"""Format 1's open alert and named faults."""

import numpy as np

from stream_skel.pipeline.alerts.ledger import Ledger
from stream_skel.pipeline.alerts.placing import new_episode
from stream_skel.pipeline.alerts.records import Blame, Moment
from stream_skel.pipeline.alerts.tuning import TUNING
from stream_skel.pipeline.library import taught
from stream_skel.pipeline.library.lessons import Lessons
from stream_skel.storage import Document

_AGE = 2  # the place of the alert's length in format 1's array
_LEAST_BLAME = 0.1  # of the worst sensor's; format 1 gave every sensor a share


def take_over(ledger: Ledger, source: Document) -> None:
    evidence, blamed, ledger.count, _, opened_at, id, label = source["alerts"]
    ledger.readings = ledger.normal_since = now = int(source["readings"])
    if source["classifier"] is not None:  # format 1 kept no alerts of its named faults
        examples = taught.examples(ledger.classifier.model, ledger.context)
        ledger.context.library.learn(Lessons(examples=list(examples)))
    if id is None:
        return
    opened = Moment(max(now - int(evidence[_AGE]), 0), at=opened_at)
    episode = new_episode(ledger, opened, opened.reading)
    episode.entry.id, episode.entry.classes = id, {label: 1}
    for sensor in np.flatnonzero(blamed >= _LEAST_BLAME * blamed.max()).tolist():
        name = ledger.context.settings.sensors[sensor]
        episode.members[sensor] = now
        episode.entry.sensors.append(name)
        episode.blames[name] = Blame(name, "level", float(blamed[sensor] / (blamed.max() or 1)))
    # The other stages start with no trouble, and get this long to find it again.
    episode.quiet_since, episode.joined_at, episode.entry.hold = now, now, TUNING.spreading
    episode.review_at = now + TUNING.reviews[0]
    ledger.open.append(episode)
