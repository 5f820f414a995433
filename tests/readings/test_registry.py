"""Messages as confluent-kafka's own serializers write them."""

import base64
import datetime
import json
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import Schema as Registered
from confluent_kafka.schema_registry import (
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from stream_skel import SkelError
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
    assert "`schema_registry`" in part.batch.refusals[0].message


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


@pytest.mark.parametrize(
    ("written", "secret"),
    [("s%40cret", "s@cret"), *[(s, s) for s in ("ab/cret+", "12/cret", "a#b?cret", "[a@cret")]],
)
def test_a_login_is_sent_and_is_in_no_error(written, secret):
    with registry_server() as server:
        sent = [message(serialize(server, record(FIRST), READING))]
        server.login = f"Basic {base64.b64encode(f'me:{secret}'.encode()).decode()}"
        url = server.url.replace("//", f"//me:{written}@")
        assert len(from_messages(SCHEMA, sent, registry=Registry(url))) == 1
        server.failure = (503, {})
        with pytest.raises(RegistryUnavailableError, match=server.url) as raised:
            from_messages(SCHEMA, sent, registry=Registry(url))
    assert "cret" not in str(raised.value)


@pytest.mark.parametrize("url", ["https://me:secret", "me:secret@localhost", "https://me:se/cret"])
def test_a_malformed_address_is_refused_without_being_repeated(url):
    with pytest.raises(SkelError, match="not a URL") as raised:
        Registry(url)
    assert "cret" not in str(raised.value)


def test_a_token_from_a_file_may_end_in_a_line_break(server):
    sent = [message(serialize(server, record(FIRST), READING))]
    server.login = "Bearer secret"
    assert len(from_messages(SCHEMA, sent, registry=Registry(server.url, token="secret\n"))) == 1


def test_a_cut_message_or_an_unknown_id_is_refused_by_itself(server):
    sound = serialize(server, record(FIRST), READING)
    bad = [sound[:size] for size in range(1, len(sound))] + [
        b"\0" + number.to_bytes(4) + sound[5:] for number in (0, 99, 2**31, 2**32 - 1)
    ]
    [part] = read_messages(SCHEMA, [*map(message, [*bad, sound])], registry=Registry(server.url))
    assert (list(part.batch.refusals), len(part.batch)) == ([*range(len(bad))], len(bad) + 1)


def union_of_references(server):
    """Two kinds of message on one topic, which share a third type."""
    client, place = SchemaRegistryClient({"url": server.url}), [SchemaReference("At", "at", 1)]
    client.register_schema("at", Registered(record({"hall": "int"}, "At"), "AVRO"))
    for name, fields in {"Alarm": {"code": "int"}, "Reading": FIRST}.items():
        client.register_schema(name, Registered(record(fields | {"at": "At"}, name), "AVRO", place))
    references = [SchemaReference(name, name, 1) for name in ("Alarm", "Reading")]
    union = Registered('["Alarm", "Reading"]', "AVRO", references)
    return [message(serialize(server, union, READING | {"at": {"hall": 1}}))]


def test_a_union_of_references_is_read_even_after_one_is_soft_deleted(server):
    sent = union_of_references(server)
    server.soft_deleted.add("Reading")
    got = from_messages(SCHEMA, sent, registry=Registry(server.url))
    assert plainly(got).values == [[1.5, 4.25]]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda server: server.subjects.pop("at"),
        lambda server: server.schemas[0].update(schema='{"name": "At"}'),
        lambda server: server.schemas[0].update(schemaType="PROTOBUF"),
    ],
    ids=["deleted for good", "not valid", "another kind"],
)
def test_a_reference_that_will_never_serve_refuses_its_message_and_stalls_nothing(server, spoil):
    sent = [*union_of_references(server), message(READING)]
    spoil(server)
    [part] = read_messages(SCHEMA, sent, registry=Registry(server.url))
    assert ([why.reason for why in part.batch.refusals.values()], len(part.batch)) == (
        ["not_avro"],
        2,
    )


def test_a_default_that_does_not_fit_its_type_is_no_obstacle(server):
    sent = [message(serialize(server, record(FIRST), READING))]
    server.schemas[0]["schema"] = record(FIRST).replace('"double"', '"double", "default": null')
    got = from_messages(SCHEMA, sent, registry=Registry(server.url))
    assert plainly(got).values == [[1.5, 4.25]]


def test_the_ids_of_a_keys_and_a_values_schemas_may_be_in_headers(server):
    client, headers = SchemaRegistryClient({"url": server.url}), []
    conf = {"subject.name.strategy": lambda *_: "s"}
    conf["schema.id.serializer"] = header_schema_id_serializer
    value, key = (
        AvroSerializer(client, record(fields), conf=conf)(
            content, SerializationContext("readings", part, headers)
        )
        for part, fields, content in [
            (MessageField.VALUE, {"flow": "int", "bar": "float"}, {"flow": 0, "bar": 4.25}),
            (MessageField.KEY, {"pump": "string"}, {"pump": "k"}),
        ]
    )
    sent = [message(value, key, headers)]
    got = plainly(from_messages(SCHEMA, sent, registry=Registry(server.url)))
    assert (got.values, got.sources) == ([[0, 4.25]], ["k"])
    [part] = read_messages(SCHEMA, sent)
    assert "`schema_registry`" in part.batch.refusals[0].message


def test_a_decimal_that_carries_its_own_scale(server):
    scaled = json.loads(record({"scale": "int", "value": "bytes"}, "VariableScaleDecimal"))
    row = READING | {"flow": {"scale": 2, "value": (-150).to_bytes(2, signed=True)}}
    sent = [message(serialize(server, record(FIRST | {"flow": scaled}), row))]
    got = from_messages(SCHEMA, sent, registry=Registry(server.url))
    assert plainly(got).values == [[-1.5, 4.25]]
