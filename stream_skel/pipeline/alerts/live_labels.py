"""Labels that come with readings teach the library, as an entry of the list of answers.

What the library learns changes every source's decisions, and each source takes all of its rows of
a batch at once. So the batch is cut at each reading where a label may teach. Those readings follow
from a count of the labels alone, and so are known beforehand, and are the same in any batches.
"""

import contextlib
import itertools

import msgspec
import numpy as np

from stream_skel.errors import SkelError
from stream_skel.model.records import Label
from stream_skel.pipeline.alerts import answering
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.class_answers import Request, is_numbered
from stream_skel.pipeline.fleet import LIBRARY_PART, Fleet
from stream_skel.pipeline.library import taught
from stream_skel.pipeline.library.answers import Said, answer_id
from stream_skel.pipeline.results import Results
from stream_skel.readings.times import iso

_LOOKS = 8
"""A label is looked at so many times while its count of readings doubles: at each of its first
readings, and then ever more seldom, so that a labelled stream is seldom cut."""
_FEW_LABELS = 16
"""Among more, each is looked at once while its count doubles, or most readings would be a cut."""
_MOST_LABELS = 1_024  # that are counted; a further one teaches only its own source


def count(fleet: Fleet, results: Results, rows: np.ndarray) -> list[int]:
    """Count these rows' labels. Gives the places among them after which `teach` is due."""
    counts, healthy, due = fleet.library.label_counts, {None, *fleet.settings.normal}, []
    for place, label in enumerate(results.given(rows) or ()):
        if label not in healthy and (label in counts or len(counts) < _MOST_LABELS):
            counts[label] = seen = counts.get(label, 0) + 1
            fleet.changed.add(LIBRARY_PART)
            looks = _LOOKS if len(counts) <= _FEW_LABELS else 1
            if seen < looks or seen % ((1 << seen.bit_length() - 1) // looks) == 0:
                due.append(place)
    return due


def teach(fleet: Fleet, results: Results, row: int) -> None:
    """Put on the list what this reading's label has shown on its source so far."""
    # It may be refused: its source has just gone, or the library is full.
    with contextlib.suppress(SkelError), fleet.beyond_replay():
        if (said := _news(fleet, results, row)) is not None:
            fleet.library.check_room([said.name])
            results.taught.append(msgspec.msgpack.encode(said))
            answering.learn(fleet, said)


def _news(fleet: Fleet, results: Results, row: int) -> Said | None:
    """All labels of one fault are one entry, which gains an example from each alert."""
    batch, library, rows = results.batch, fleet.library, np.array([row])
    (label,) = results.given(rows) or [None]
    (source,) = [None] if batch.sources is None else batch.sources.take(rows).tolist()
    chains = fleet.chains(source)
    fault = chains[0].model.class_name(label, proposed=False, alerting=True)
    if label is None or fault is None or is_numbered(label) or not results.decided[row]:
        return None
    alerts = _latest_alerts(chains, label)
    examples = answering.examples(alerts, label)
    id, sources = _answer_id(fleet, chains[0], label), [chains[0].name]
    if id in library.answers:
        said = msgspec.structs.replace(library.answers[id], examples=examples, sources=sources)
        is_news = library.answers[id].with_examples(examples) != library.answers[id].examples
        return said if is_news else None
    text = f"labels{'' if source is None else f' of {source}'} named the fault {label!r}"
    when = iso(int(batch.times[row]))
    said = Said(id, "label", text, library.answers.latest + 1, when, name=label, examples=examples)
    said.sources, said.about = sources, [str(label)]
    if library.has(label) or any(example.name == label for example in library.seeded):
        return said if examples else None
    classes = [*(alert.commonest for alert in alerts), results.labels[row]]
    said.proposal = next(filter(None, map(chains[0].classifier.proposed_as, classes)), None)
    if said.proposal is None:
        _name_what_it_is_like(fleet, fleet.changing_chain(chains[0]), said, label)
    return said


def _name_what_it_is_like(fleet: Fleet, chain: Chain, said: Said, label: Label) -> None:
    """A new fault whose readings were no proposal's keeps the id of one that it is like.

    That may be another source's, or one that an answer has made a part of a healthy class. This
    one joins the label's class if that answer is taken back, as it would have done without it.
    """
    classifier, model, library = chain.classifier, chain.model, fleet.library
    signatures = [each for example in said.examples for each in example.signatures]
    answered = []
    with classifier.answers.wound_back(model, library) as changed, contextlib.suppress(SkelError):
        signatures.append(taught.signature(model, label, fleet.settings.sensors))
        answered = list(filter(classifier.is_proposal, changed))
    said.proposal = like = library.unnamed.like(signatures)
    for name in answered:
        if like is not None and classifier.fault_id(name) == library.unnamed_id(like):
            answering.ask(fleet, chain, said, Request(said.id, "name", name, label))


def _answer_id(fleet: Fleet, chain: Chain, label: Label) -> str:
    """An entry that is taken back keeps its own sources. Any other source begins a new one."""
    answers, fingerprint = fleet.library.answers, fleet.settings.fingerprint
    shut = {id for id in answers.undone if id in answers and chain.name not in answers[id].sources}
    ids = (answer_id(fingerprint, fleet.prefix, label, repeat) for repeat in itertools.count())
    return next(id for id in ids if id not in shut)


def _latest_alerts(chains: list[Chain], label: Label) -> list[Entry]:
    """Of each chain, the latest alert that has this label, if there is one."""
    labelled = ((e for e in each.alerts.ledger.entries() if e.label == label) for each in chains)
    return [entry for entries in labelled if (entry := next(entries, None)) is not None]
