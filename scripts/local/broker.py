"""Run a real Apache Kafka on loopback, from Maven Central's jars.

    python scripts/local/broker.py [--port 9092] [--data FOLDER]

It needs Java 17 or later, and Maven the first time. Tests and other scripts import `Broker`,
and `three_brokers` for a cluster.
"""

import argparse
import base64
import contextlib
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from filelock import FileLock

KAFKA_VERSION = "4.2.1"
ARTIFACTS = [
    f"org.apache.kafka:kafka_2.13:{KAFKA_VERSION}",
    "org.apache.logging.log4j:log4j-api:2.25.4",
    "org.apache.logging.log4j:log4j-core:2.25.4",
    "org.apache.logging.log4j:log4j-slf4j-impl:2.25.4",
    "org.slf4j:slf4j-api:1.7.36",
]
START_SECONDS = 180

_SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": "1000",
    "group.initial.rebalance.delay.ms": "0",
    "group.min.session.timeout.ms": "1000",
    "log.retention.ms": "-1",  # or messages with old timestamps vanish at its next check
    "log.cleaner.backoff.ms": "1000",
    "log.cleaner.dedupe.buffer.size": str(8 << 20),
    "log.index.size.max.bytes": str(1 << 20),
}
_REPLICATED = {
    "offsets.topic.replication.factor": "3",
    "offsets.topic.num.partitions": "3",
    "transaction.state.log.replication.factor": "3",
    "transaction.state.log.min.isr": "2",
    "transaction.state.log.num.partitions": "3",
}
"""Kafka's own defaults, but with few partitions: enough that every broker leads some."""
_JAVA = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dlog4j2.level=WARN"]
_TEST_PROCESS = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_PORTS = list(range(20_000 + _TEST_PROCESS, 32_768, int(os.getenv("PYTEST_XDIST_WORKER_COUNT", 1))))
"""Below those that the system hands out, which any socket may take before a server binds them.
For the same reason, no two processes of one test run share any."""
random.SystemRandom().shuffle(_PORTS)


def missing_tools() -> str | None:
    """What to install before a broker can start, or None if nothing is missing."""
    needed = ["java"] if _jar_folder().is_dir() else ["java", "mvn"]
    absent = [tool for tool in needed if shutil.which(tool) is None]
    if not absent:
        return None
    return (
        f"Kafka cannot start without {' and '.join(absent)}. Install Java 17 or later and Maven "
        "(on Debian or Ubuntu: apt install default-jre-headless maven)."
    )


def _jar_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "stream-skel" / f"kafka-{KAFKA_VERSION}"


def fetch_jars() -> Path:
    """The folder of Kafka's jars, which Maven fills on first use."""
    folder = _jar_folder()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):  # two Mavens at once can damage their shared repository
        if not folder.is_dir():
            _fetch(folder)
    return folder


def _fetch(folder: Path) -> None:
    print(f"Fetching Apache Kafka {KAFKA_VERSION} into {folder}", file=sys.stderr)
    dependency = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>"
    dependencies = "".join(
        f"<dependency>{dependency.format(*name.split(':'))}</dependency>" for name in ARTIFACTS
    )
    with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
        Path(draft, "pom.xml").write_text(
            f"<project><modelVersion>4.0.0</modelVersion>{dependency.format('local', 'broker', 1)}"
            f"<dependencies>{dependencies}</dependencies></project>"
        )
        maven = ["mvn", "-B", "-q", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
        subprocess.run(maven, cwd=draft, check=True, stdout=sys.stderr)
        Path(draft, "jars").rename(folder)


def free_port() -> int:
    """A loopback port on which nothing listens now, and which this process has not been given."""
    while _PORTS:
        port = _PORTS.pop()
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise RuntimeError("No free port is left on loopback.")


def _cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


class Broker:
    """A Kafka process whose data and log are in `folder`. As a context, it starts and stops.

    `secure_port` adds a SASL_SSL listener named SECURE, which `settings` must then configure.
    """

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        secure_port: int | None = None,
        settings: dict[str, str] | None = None,
        controller_port: int | None = None,
        cluster_id: str | None = None,
    ) -> None:
        self._cluster_id = cluster_id or _cluster_id()
        self.folder = Path(folder).resolve()
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.log = self.folder / "broker.log"
        self._process: subprocess.Popen[bytes] | None = None
        controller = f"127.0.0.1:{controller_port or free_port()}"
        listeners = f"PLAINTEXT://{self.address}"
        if secure_port:
            listeners += f",SECURE://127.0.0.1:{secure_port}"
        self._settings = {
            **_SETTINGS,
            "listeners": f"{listeners},CONTROLLER://{controller}",
            "advertised.listeners": f"{listeners},CONTROLLER://{controller}",
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURE:SASL_SSL"
            ),
            "controller.quorum.voters": f"1@{controller}",
            "log.dirs": (self.folder / "data").as_posix(),
            **(settings or {}),
        }

    def start(self) -> None:
        """Start on the folder's data, formatting it if it is new, and wait until Kafka answers."""
        java = [*_JAVA, "-cp", str(fetch_jars() / "*")]
        self.folder.mkdir(parents=True, exist_ok=True)
        properties = self.folder / "server.properties"
        properties.write_text("".join(f"{k}={v}\n" for k, v in self._settings.items()))
        with self.log.open("ab") as log:
            if not (self.folder / "data" / "meta.properties").exists():
                tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={self._cluster_id}"]
                subprocess.run([*java, *tool, "-c", properties], check=True, stdout=log, stderr=log)
            self._process = subprocess.Popen(
                [*java, "kafka.Kafka", properties], stdout=log, stderr=log
            )
        try:
            self._wait_until_answering(self._process)
        except BaseException:
            self.stop(kill=True)
            raise

    def _wait_until_answering(self, process: subprocess.Popen[bytes]) -> None:
        api_versions_request = bytes.fromhex("0000000a0012000000000001ffff")
        deadline = time.monotonic() + START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            try:
                with socket.create_connection(("127.0.0.1", self.port), timeout=5) as connection:
                    connection.sendall(api_versions_request)
                    if connection.recv(1):
                        return
            except OSError:
                time.sleep(0.2)
        raise RuntimeError(f"Kafka did not start. Its log ends:\n{self.log.read_text()[-3000:]}")

    def stop(self, kill: bool = False) -> None:
        """Shut down in good order or, with `kill`, as in a crash."""
        if self._process is not None:
            self._process.send_signal(signal.SIGKILL if kill else signal.SIGTERM)
            self._process.wait()
            self._process = None

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        """Until the block ends, it takes connections and answers nothing."""
        assert self._process is not None
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


@contextlib.contextmanager
def three_brokers(folder: Path) -> Iterator[list[Broker]]:
    """A cluster whose nodes 1, 2 and 3 are each a broker and a controller."""
    ports, cluster = {node: free_port() for node in (1, 2, 3)}, _cluster_id()
    voters = ",".join(f"{node}@127.0.0.1:{port}" for node, port in ports.items())
    brokers = [
        Broker(
            folder / f"node-{node}",
            settings=_REPLICATED | {"node.id": str(node), "controller.quorum.voters": voters},
            controller_port=port,
            cluster_id=cluster,
        )
        for node, port in ports.items()
    ]
    fetch_jars()
    try:
        with ThreadPoolExecutor(len(brokers)) as pool:  # none answers until two have met
            list(pool.map(Broker.start, brokers))
        yield brokers
    finally:
        for broker in brokers:
            broker.stop(kill=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Run Apache Kafka on loopback until Ctrl-C.")
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--data", type=Path, help="keep topics here (default: a temporary folder)")
    args = parser.parse_args()
    if problem := missing_tools():
        sys.exit(problem)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="kafka-") as scratch:
        try:
            with Broker(args.data or Path(scratch), args.port) as broker:
                print(f"Kafka {KAFKA_VERSION} is at {broker.address}. Ctrl-C stops it.", flush=True)
                signal.pause()
        except KeyboardInterrupt:
            pass


if __name__ == "__main__":
    main()
