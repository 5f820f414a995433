"""Messages as confluent-kafka's own serializers write them."""

import datetime
import json
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import Schema as Registered
from confluent_kafka.schema_registry import SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from stream_skel.readings import Schema, documents_of, infer_schema, read_messages
from stream_skel.readings.registry import Registry, RegistryUnavailableError
from tests.files.reading import plainly
from tests.readings.carriers import from_messages, message
from tests.readings.registry_server import registry_server

SCHEMA = Schema(sensors=("flow", "bar"), by=("pump",))
READING = {"pump": "a", "flow": 1.5, "bar": 4.25}
FIRST = {"pump": "string", "flow": "double", "bar": "float"}


@pytest.fixture
def server():
    with registry_server() as server:
        yield server


def record(fields, name="Reading"):
    fields = [{"name": field, "type": kind} for field, kind in fields.items()]
    return json.dumps({"type": "record", "name": name, "fields": fields})


def serialize(server, schema, value, kind=AvroSerializer):
    client = SchemaRegistryClient({"url": server.url})
    conf = {"subject.name.strategy": lambda *_: "readings-value"}
    serializer = kind(schema_registry_client=client, schema_str=schema, conf=conf)
    return serializer(value, SerializationContext("readings", MessageField.VALUE))


def test_each_version_of_a_schema_is_read_and_fetched_once(server):
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2}
    versions = [
        (FIRST, READING),
        ({"oil": "int", "bar": ["null", decimal], "flow": "long", "pump": "string"},
         {"oil": 3, "bar": Decimal("4.50"), "flow": 2, "pump": "b"}),
        ({"pump": "string", "bar": ["null", "double"]}, {"pump": "a", "bar": 4.75}),
    ]  # fmt: skip
    sent = [message(serialize(server, record(fields), value)) for fields, value in versions]
    server.requests = 0
    got = plainly(from_messages(SCHEMA, sent * 2, registry=Registry(server.url)))
    assert got.values == [[1.5, 4.25], [2, 4.5], [None, 4.75]] * 2
    assert (got.sources, server.requests) == ([*"aba"] * 2, 3)


def test_a_change_event_with_a_referenced_record_a_time_and_an_avro_key(server):
    fields = {"at": {"type": "long", "logicalType": "timestamp-millis"}, "flow": "double"}
    SchemaRegistryClient({"url": server.url}).register_schema(
        "rows/v", Registered(record(fields, "Row"), "AVRO")
    )
    event = record({"op": "string", "after": ["null", "Row"]})
    schema = Registered(event, "AVRO", [SchemaReference("Row", "rows/v", 1)])
    row = {"at": datetime.datetime(1970, 1, 2, tzinfo=datetime.UTC), "flow": 1.5}
    key = serialize(server, record({"pump": "string"}, "Key"), {"pump": "k"})
    sent = [message(serialize(server, schema, {"op": "c", "after": row}), key)]

    registry = Registry(server.url)
    inferred = infer_schema(documents_of(sent, ["pump"], registry), by="pump")
    got = plainly(from_messages(inferred, sent, registry=registry))
    assert (got.values, got.sources, got.times) == ([[1.5]], ["k"], [86_400_000_000])


def test_json_behind_the_header_needs_no_registry_and_avro_asks_for_one(server):
    schema = json.dumps({"title": "Reading", "type": "object"})
    sent = [message(serialize(server, schema, READING, JSONSerializer))]
    for registry in (Registry(server.url), None):
        assert plainly(from_messages(SCHEMA, sent, registry=registry)).values == [[1.5, 4.25]]
    [part] = read_messages(SCHEMA, [message(serialize(server, record(FIRST), READING))])
    assert "`schema_registry`" in part.dead[0][1].message


@pytest.mark.parametrize(
    "failure", [(503, {}), (401, {}), (429, {}), (404, "a proxy's page"), (200, "a login page")]
)
def test_a_registry_that_fails_refuses_nothing_and_is_asked_again(server, failure):
    sent, registry = [message(serialize(server, record(FIRST), READING))], Registry(server.url)
    server.failure = failure
    with pytest.raises(RegistryUnavailableError):
        from_messages(SCHEMA, sent, registry=registry)
    server.failure = None
    assert plainly(from_messages(SCHEMA, sent, registry=registry)).values == [[1.5, 4.25]]


def test_a_login_is_sent_and_is_not_in_the_error_once_the_registry_has_gone():
    with registry_server() as server:
        sent = [message(serialize(server, record(FIRST), READING))]
        server.login, url = "Basic bWU6c0BjcmV0", server.url.replace("//", "//me:s%40cret@")
        assert len(from_messages(SCHEMA, sent, registry=Registry(url))) == 1
    with pytest.raises(RegistryUnavailableError, match=server.url) as raised:
        from_messages(SCHEMA, sent, registry=Registry(url))
    assert "cret" not in str(raised.value)


def test_a_cut_message_or_an_unknown_id_is_refused_by_itself(server):
    sound = serialize(server, record(FIRST), READING)
    bad = [sound[:size] for size in range(1, len(sound))] + [b"\0\0\0\0\x63" + sound[5:]]
    [part] = read_messages(SCHEMA, [*map(message, [*bad, sound])], registry=Registry(server.url))
    assert ([dead.value for dead, _ in part.dead], len(part.batch)) == (bad, 1)
