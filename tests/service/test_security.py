"""TLS, SASL and the documented ACLs, on a broker of their own."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from scripts.local.broker import Broker, free_port
from scripts.trials.rig import Rig, wait_for
from stream_skel.errors import SkelError
from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.config import client_settings
from tests.service.helpers import command, readings

PASSWORDS = {"worker": "w-s3cret", "operator": "o-s3cret", "sensor": "s-s3cret"}
DOCS = Path(__file__).parents[2] / "docs" / "service.md"


@pytest.fixture(scope="module")
def secure(kafka_tools, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("secure"), free_port()
    keytool = ["keytool", "-keystore", folder / "keys.p12", "-storepass", "changeit", "-alias", "b"]
    subject = ["-dname", "CN=broker", "-ext", "SAN=ip:127.0.0.1", "-ext", "BC=ca:true"]
    subprocess.run([*keytool, "-genkeypair", "-keyalg", "EC", *subject], check=True)
    subprocess.run([*keytool, "-exportcert", "-rfc", "-file", folder / "ca.pem"], check=True)
    users = " ".join(f'user_{name}="{password}"' for name, password in PASSWORDS.items())
    modules, listener = "org.apache.kafka.common.security", "listener.name.secure"
    settings = {
        "ssl.keystore.location": folder / "keys.p12",
        "ssl.keystore.password": "changeit",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        f"{listener}.plain.sasl.jaas.config": f"{modules}.plain.PlainLoginModule required {users};",
        f"{listener}.scram-sha-512.sasl.jaas.config": f"{modules}.scram.ScramLoginModule required;",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",  # the plain listener, through which the tests set up
    }
    broker = Broker(folder, secure_port=port, settings=settings)
    broker.start()
    broker.secure_address, broker.authority = f"127.0.0.1:{port}", folder / "ca.pem"
    yield broker
    broker.stop(kill=True)


def documented_acls(topic):
    """The rows of the manual's table of ACLs."""
    rows = re.findall(
        r"^\| (\w+) \| (topic|group|transactional id) (.+) \| (.+) \|$", DOCS.read_text(), re.M
    )
    assert {user.lower() for user, *_ in rows} == set(PASSWORDS)
    for user, kind, names, operations in rows:
        for name in re.findall("`(.+?)`", names):
            pattern = ResourcePattern(
                ResourceType[kind.upper().replace(" ", "_")],
                name.replace("T", topic).rstrip("*"),
                ACLResourcePatternType["PREFIXED" if name.endswith("*") else "LITERAL"],
            )
            for operation in operations.replace("Configs", "_Configs").upper().split(", "):
                who = f"User:{user.lower()}"
                yield ACL(who, "*", ACLOperation[operation], ACLPermissionType.ALLOW, pattern)


def login(secure, folder, user, password=None):
    """The options with which a user reaches the secure listener."""
    file = folder / f"{user}.properties"
    file.write_text(
        f"# {user}\nsecurity.protocol=SASL_SSL\nssl.ca.location = '{secure.authority}'\n"
        f"sasl.mechanism=PLAIN\nsasl.username={user}\nsasl.password={password or PASSWORDS[user]}\n"
    )
    return ["--brokers", secure.secure_address, "--kafka-config", file]


def test_each_role_works_with_its_documented_acls_and_no_secret_is_shown(
    secure, pump, tmp_path, capfd
):
    with Rig(secure.address, tmp_path, pump) as rig:
        admin, topic = rig.reader.admin, ["--topic", rig.topics.readings]
        scram = UserScramCredentialUpsertion(
            "worker", ScramMechanism.SCRAM_SHA_512, "scram-s3cret", 4096
        )
        admin.alter_user_scram_credentials([scram])
        assert not admin.create_acls(list(documented_acls(rig.topics.readings)))["failed"]
        live = tmp_path / "live.jsonl"
        live.write_text("".join(f"{json.dumps(r)}\n" for r in readings(20)))
        sensor = login(secure, tmp_path, "sensor")
        wait_for(lambda: command("feed", live, *sensor, *topic) == 0, "the ACLs")

        rig.environment = {
            "STREAM_SKEL_KAFKA_SASL_MECHANISM": "SCRAM-SHA-512",
            "STREAM_SKEL_KAFKA_SASL_PLAIN_PASSWORD": "scram-s3cret",
        }
        worker = rig.serve(*login(secure, tmp_path, "worker"), "--log-level", "debug")
        rig.drain(worker)
        assert len(rig.read(rig.topics.decisions)) == 20

        operator = [*login(secure, tmp_path, "operator"), *topic]
        assert command("classes", "rename", "idle", "rest", *operator, "--timeout", 120) == 0
        assert command("export", "-o", tmp_path / "now.skel", *operator) == 0
        assert command("feed", live, *sensor, "--topic", rig.topics.commands) == 1
        said = capfd.readouterr().err
        assert "denied access" in said
        assert "s3cret" not in said + worker.get("/metrics")[1] + worker.log.read_text()
        assert len(worker.lines()) > 30, "the client's own log is there"


def test_a_wrong_password_is_named_but_not_shown(secure, tmp_path):
    settings = client_settings(login(secure, tmp_path, "worker", "wrong-s3cret")[-1])
    cluster = Cluster(secure.secure_address, settings | {"bootstrap_timeout_ms": 4_000})
    with pytest.raises(SkelError, match="refuses a SASL login") as refusal, cluster.explaining():
        cluster.admin()
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("settings", "said"),
    [({}, "CERTIFICATE_VERIFY_FAILED"), ({"ssl_cafile": __file__}, "no certificate")],
)
def test_a_tls_failure_is_named(secure, settings, said):
    settings = {"security_protocol": "SSL", "bootstrap_timeout_ms": 1_500, **settings}
    cluster = Cluster(secure.secure_address, settings)
    with pytest.raises(SkelError, match=said), cluster.explaining():
        cluster.admin()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("s3cret", "Line 1 of .* is not a Kafka setting"),
        ("\ns3cret==", "Line 2 of .* is not a Kafka setting"),
        ("isolation_level=read_uncommitted", "is not a Kafka setting"),
        ("session.timeout.ms=s3cret", "session_timeout_ms must be a whole number"),
        ("ssl_cafile=s3cret", "ssl_cafile must be a readable file"),
        ("sasl.password=s3cret", "PLAINTEXT, which would ignore it"),
        (
            "security.protocol=sasl_ssl\nsasl.password=s3cret",
            "needs sasl_mechanism, sasl_plain_user",
        ),
    ],
)
def test_a_wrong_setting_is_refused_without_being_repeated(tmp_path, text, said):
    (tmp_path / "client").write_text(text)
    with pytest.raises(SkelError, match=said) as refusal:
        client_settings(tmp_path / "client")
    assert "s3cret" not in str(refusal.value)
