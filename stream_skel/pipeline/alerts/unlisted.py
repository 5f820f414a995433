"""Format 2 kept each answer with its alert, and had no list of them."""

from collections.abc import Mapping

from msgspec.structs import replace

from stream_skel import storage
from stream_skel.pipeline.alerts import sentences
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.fleet import LIBRARY_PART, Fleet
from stream_skel.pipeline.library.answers import Said, answer_id


def is_due(parts: Mapping[str, bytes]) -> bool:
    return LIBRARY_PART in parts and "answers" not in storage.decode(
        parts[LIBRARY_PART], "The library"
    )


def list_answers(fleet: Fleet) -> None:
    found = []
    for chain in fleet.owned():
        for entry in [entry for entry in chain.alerts.ledger.entries() if entry.answers]:
            found += _give_ids(fleet.changing_chain(chain), entry)
    fleet.library.add(found)
    fleet.save_at_once(LIBRARY_PART, *fleet.changed)


def _give_ids(source: Chain, entry: Entry) -> list[Said]:
    verdict, entries = entry.verdict, []
    for place, answer in enumerate(entry.answers):
        is_latest, id = answer is verdict, answer_id(entry.model, entry.id, place)
        if is_latest and answer.name is not None:  # the list has it already, as a fault's example
            id = answer_id(entry.model, entry.id)
        text = f"alert {entry.id} {sentences.answer_in_words(answer)}"
        number = 0 if is_latest else place - len(entry.answers)
        about = {entry.id: source.name}
        entries.append(
            Said(id, answer.kind, text, number, answer.when, answer.who, answer.name, alerts=about)
        )
        stands = is_latest or not answer.is_verdict
        entry.answers[place] = replace(answer, id=id, stands=stands)
        for request in source.classifier.answers.requests if stands else ():
            is_its_kind = (request.verb == "name") == (answer.kind == "fault")
            if (request.answer, request.alert) == ("", entry.id) and is_its_kind:
                request.answer = id
    source.alerts.ledger.keep(entry)
    return entries
