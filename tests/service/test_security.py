"""TLS, SASL and the documented ACLs, on a broker of their own."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from kafka.admin import (
    ACL,
    ACLFilter,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourcePatternFilter,
    ResourceType,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from scripts.local.broker import Broker, free_port
from scripts.trials.rig import Rig, wait_for
from stream_skel.errors import SkelError
from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.config import client_settings
from stream_skel.kafka.provisioning import prepare
from tests.service.helpers import as_messages, command, configure, readings, working
from tests.service.identity import identity_provider, token

PASSWORDS = {"worker": "w-s3cret", "operator": "o-s3cret", "sensor": "s-s3cret"}
DOCS = Path(__file__).parents[2] / "docs" / "kafka.md"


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
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        f"{listener}.oauthbearer.sasl.jaas.config": (
            f"{modules}.oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker";'
        ),
        f"{listener}.oauthbearer.connections.max.reauth.ms": "4000",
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


def refusal_that_says(cluster, said):
    """A busy broker may be too late with its refusal, and then a client knows only of silence."""
    cluster = Cluster(cluster.brokers, cluster._settings | {"bootstrap_timeout_ms": 500})

    def attempt():
        with pytest.raises(SkelError) as refusal, cluster.explaining():
            cluster.admin()
        cluster._settings["bootstrap_timeout_ms"] += 500
        return said in str(refusal.value) and str(refusal.value)

    return wait_for(attempt, f"a refusal that says {said!r}")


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
        assert command("sources", "list", *operator) == 0
        assert len(rig.read(rig.topics.queries)) == 2  # the sources, and their open alerts
        assert command("deploy", tmp_path / "now.skel", *operator, "--timeout", 120) == 0
        rig.add_partitions(2)
        rig.publish(as_messages(readings(1), 1))
        rig.drain(worker)
        assert command("feed", live, *sensor, "--topic", rig.topics.commands) == 1
        said = capfd.readouterr().err
        assert "denied access" in said
        assert "s3cret" not in said + worker.get("/metrics")[1] + worker.log.read_text()
        assert len(worker.lines()) > 30, "the client's own log is there"


def as_worker(rig, secure, *settings, without=None):
    """Make the rig's next workers log in, with their documented ACLs but one."""
    acls = [acl for acl in documented_acls(rig.topics.readings) if acl.operation != without]
    assert not rig.reader.admin.create_acls(acls)["failed"]
    file = login(secure, rig.folder, "worker")[-1]
    if settings:
        lines = [line for line in file.read_text().splitlines() if not line.startswith("sasl")]
        file.write_text("\n".join([*lines, "sasl.mechanism=OAUTHBEARER", *settings]))
    rig.cluster = Cluster(secure.secure_address, client_settings(file))
    wait_for(lambda: len(rig.reader.admin.describe_acls(_about(rig.topics.readings))[0]), "ACLs")


def _about(topic):
    pattern = ResourcePatternFilter(ResourceType.TOPIC, topic, ACLResourcePatternType.LITERAL)
    return ACLFilter(None, None, ACLOperation.ANY, ACLPermissionType.ANY, pattern)


def test_a_worker_logs_in_by_oauth_and_renews_its_token(secure, pump, tmp_path):
    with Rig(secure.address, tmp_path, pump) as rig, identity_provider(PASSWORDS, 1) as provider:
        grant = [
            f"sasl.oauthbearer.token.endpoint.url={provider.url}",
            "sasl.oauthbearer.client.id=worker",
        ]
        as_worker(rig, secure, *grant, "sasl.oauthbearer.client.secret=wrong-s3cret")
        with pytest.raises(SkelError, match="no OAuth token") as refusal, rig.cluster.explaining():
            rig.cluster.admin()
        assert "s3cret" not in str(refusal.value)
        as_worker(rig, secure, *grant, f"sasl.oauthbearer.client.secret={PASSWORDS['worker']}")
        with working(rig) as worker:
            granted = provider.granted
            worker.wait_for(lambda: provider.granted > granted + 1, "the broker to ask again")
            rig.publish(as_messages(readings(3)))
            rig.drain(worker)


def test_a_token_file_is_read_at_each_login(secure, pump, tmp_path):
    file = tmp_path / "token"
    file.write_text(token("worker", -30))
    with Rig(secure.address, tmp_path, pump) as rig:
        as_worker(rig, secure, f"sasl.oauthbearer.token.file={file}")
        refusal_that_says(rig.cluster, "Check the mechanism and the token")
        file.write_text(token("worker", 600) + "\n")
        with rig.cluster.admin() as admin:
            assert rig.topics.readings in admin.list_topics()


def test_an_override_that_is_denied_stops_the_worker(secure, pump, tmp_path):
    with Rig(secure.address, tmp_path, pump) as rig:
        prepare(rig.reader.admin, rig.topics, 1, ())
        configure(rig, rig.topics.state, "cleanup.policy", "delete")
        as_worker(rig, secure)
        refused = pytest.raises(SkelError, match=r"cleanup.policy=compact.*refused the change")
        with refused, working(rig, overrides=["topic-settings"]):
            pass


def test_a_partition_that_cannot_be_provided_for_waits_in_plain_sight(
    secure, pump, tmp_path, caplog
):
    with Rig(secure.address, tmp_path, pump) as rig:
        as_worker(rig, secure, without=ACLOperation.ALTER)
        with working(rig) as worker:
            rig.add_partitions(2)
            rig.publish(as_messages(readings(7), 1))
            worker.wait_for(lambda: "grant the worker Alter" in caplog.text, "the warning")
            rig.publish(as_messages(readings(3), 0))
            worker.wait_for(lambda: worker.metric("readings_total") == 3, "the first partition")
            worker.wait_for(lambda: worker.metric("consumer_lag_messages") == 7, "the lag")
            assert not worker.metrics.ready
            rig.reader.admin.create_partitions({rig.topics.state: 2, rig.topics.moved: 2})
            rig.drain(worker)
        assert len(rig.read(rig.topics.decisions)) == 10


def test_a_wrong_password_is_named_but_not_shown(secure, tmp_path):
    settings = client_settings(login(secure, tmp_path, "worker", "wrong-s3cret")[-1])
    cluster = Cluster(secure.secure_address, settings)
    assert "s3cret" not in refusal_that_says(cluster, "refuses a SASL login")


@pytest.mark.parametrize(
    ("settings", "said"),
    [({}, "CERTIFICATE_VERIFY_FAILED"), ({"ssl_cafile": __file__}, "no certificate")],
)
def test_a_tls_failure_is_named(secure, settings, said):
    assert refusal_that_says(
        Cluster(secure.secure_address, {"security_protocol": "SSL", **settings}), said
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("s3cret", "Line 1 of .* is not a Kafka setting"),
        ("\ns3cret==", "Line 2 of .* is not a Kafka setting"),
        ("isolation_level=read_uncommitted", "is not a Kafka setting"),
        ("session.timeout.ms=s3cret", "session_timeout_ms must be a whole number"),
        ("ssl_cafile=s3cret", "ssl_cafile must be a readable file"),
        ("max.request.size=1000", "from 1000000 up"),
        ("sasl.oauthbearer.token.endpoint.url=file:///s3cret", "must be an http"),
        (
            "security.protocol=sasl_ssl\nsasl.mechanism=oauthbearer",
            "needs sasl_oauthbearer_token_endpoint_url",
        ),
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
