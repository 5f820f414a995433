"""Applies the commands topic to a worker's partitions: each command once in each."""

from kafka import TopicPartition

from stream_skel.errors import SkelError
from stream_skel.kafka import adopting, answers, commands
from stream_skel.kafka.assignment import Assignment
from stream_skel.kafka.commands import Adopt, Deploy, Envelope, Forwarded, Received
from stream_skel.kafka.homes import hashed_home
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.seeds import Seeds
from stream_skel.kafka.snapshots import Origin
from stream_skel.pipeline import events
from stream_skel.pipeline.commands import Command, Query, Rebaseline, Result, ShowAlert, combine
from stream_skel.pipeline.encoding import encode
from stream_skel.pipeline.shared.model import SHARED

_REPLACED_MODELS = 50
"""A worker that is still given one of so many earlier models starts with a warning."""
_OTHER_MODEL = "The command was meant for a model that has been replaced. Look, and send it again."


def obey_waiting(held: Assignment, seeds: Seeds, end: int) -> None:
    """Apply the commands before the offset `end`."""
    reader, place = held.connection.reader, TopicPartition(held.options.topics.commands, 0)
    partitions = list(held.active.values())
    for partition in partitions:
        if partition.commands > end and partition.commands > reader.high_water(place):
            partition.commands = 0  # the topic was deleted and made again
    start = min((partition.commands for partition in partitions), default=end)
    for count, received in enumerate(commands.receive(reader, place, start, end)):
        if not count:  # a replay reads no commands, so none may start before this one
            held.save([partition for partition in partitions if partition.commands < end])
        _give_a_home(held, received)
        for partition in partitions:
            if partition.commands <= received.offset:
                _obey(held, partition, received, seeds)
        held.settle()
        held.commit_if_full()
        held.tick()
    for partition in partitions:
        partition.commands = max(partition.commands, end)


def _give_a_home(held: Assignment, received: Received) -> None:
    """A command may concern a source that has sent nothing: one of the seed's, or a new one."""
    connection, command = held.connection, received.envelope and received.envelope.command
    if not command or not any(partition.by for partition in held.active.values()):
        return
    connection.homes.catch_up(
        connection.reader, connection.reader.end(TopicPartition(connection.topics.homes, 0))
    )
    held.settle()
    wishes = {}
    seeded = any(p.seed and command.source in p.seed.sources for p in held.active.values())
    if command.source and (seeded or (isinstance(command, Rebaseline) and command.readings)):
        wishes[command.source] = hashed_home(command.source, connection.partitions)
    elif (alert := getattr(command, "id", None)) and (homeless := held.homeless()):
        wishes = {each.source: 0 for each in homeless.apply(ShowAlert(alert)).alerts if each.source}
    connection.claim({source: wishes[source] for source in connection.homes.homeless(wishes)})
    held.settle()


def _obey(held: Assignment, partition: Partition, received: Received, seeds: Seeds) -> None:
    topics, envelope, forward = held.options.topics, received.envelope, []
    partition.commands, partition.needs_head = received.offset + 1, True
    if envelope is None:
        result = Result(error=received.error)
    elif envelope.model not in (None, partition.monitor.settings.fingerprint):
        result = Result(error=_OTHER_MODEL)
    elif isinstance(envelope.command, Deploy):
        result = _deploy(held, partition, envelope.command, seeds)
    else:
        skeletons = adopting.own_skeletons(partition, envelope.command)
        result = _apply(held, partition, envelope.command)
        forward = [*adopting.to_forward(partition, skeletons, result), *result.forward]
    partition.ledger.hurry(partition.monitor.take_changed() | partition.monitor.take_urgent())
    if forward:
        name, model = received.id + commands.FORWARDED, partition.monitor.settings.fingerprint
        pieces = commands.pieces(Envelope(name, Forwarded(forward), model), received.offset)
        held.outbox.add(topics.commands, 0, pieces)
    error = result.error and result.error[: answers.ERROR_CHARACTERS]
    receipt = commands.Receipt(
        received.id, partition.number, result.concerned, error, bool(forward)
    )
    headers = [(commands.ID_HEADER, received.id.encode())]
    told = [*answers.events(result.events, headers), (None, encode(receipt), headers)]
    held.outbox.add(topics.events, partition.number, told)
    held.progress.obeyed(result.events)


def _apply(held: Assignment, partition: Partition, command: Command) -> Result:
    if isinstance(command, Forwarded):
        return combine([_apply(held, partition, each) for each in command.commands] or [Result()])
    if isinstance(command, Adopt):
        return adopting.adopt(partition, command)
    if isinstance(command, Query):
        return Result(error="A query changes nothing, and has no place among the commands.")
    if command.source and command.source != SHARED and partition.by:
        # The first partition says that there is no such source.
        home = held.connection.homes.get(command.source) or 0
        if home != partition.number:
            return Result(concerned=False)
    return partition.monitor.apply(command)


def _deploy(held: Assignment, partition: Partition, command: Deploy, seeds: Seeds) -> Result:
    homes, number, old = held.connection.homes, partition.number, partition.monitor
    try:
        seed = seeds.brought_by(command, partition.commands - 1)
        monitor = seed.start(number, lambda source: homes.get(source) == number)
    except SkelError as error:
        return Result(error=str(error))
    told = old.resolve_all(command.when, "another model was deployed")
    replaced = (*partition.origin.replaced, old.settings.fingerprint)[-_REPLACED_MODELS:]
    partitions = partition.origin.partitions
    partition.origin = Origin(seed.digest, partitions, partition.commands, True, replaced)
    partition.monitor, partition.seed = monitor, seed
    held.outbox.add(partition.topics.state, number, partition.ledger.clear())
    partition.ledger.hurry(monitor.part_keys())
    held.take_on(partition)
    text = f"partition {number} now has the model {seed.digest}"
    done = events.event("deployed", None, None, text, time=command.when, who=command.who)
    return Result(events=[*told, done])
