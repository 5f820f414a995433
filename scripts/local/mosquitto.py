"""A real MQTT broker on loopback, for the tests. On Debian: apt install mosquitto."""

import getpass
import socket
import subprocess
import time
from pathlib import Path
from typing import Self

from scripts.local.broker import free_port

START_SECONDS = 60


class Mosquitto:
    """`port` is open to all. `secure_port` has TLS, and wants one of `passwords`.

    `certified_port` wants a client certificate, for which the broker's own serves.
    """

    def __init__(self, folder: Path, passwords: dict[str, str]) -> None:
        self.port, self.secure_port, self.certified_port = free_port(), free_port(), free_port()
        self.certificate, self.key = folder / "certificate.pem", folder / "key.pem"
        self._settings, self._log = folder / "mosquitto.conf", folder / "mosquitto.log"
        self._process: subprocess.Popen[bytes] | None = None
        making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
        subject = ["-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", self.key, "-out", self.certificate]
        subprocess.run([*making.split(), *subject, *files], check=True, capture_output=True)
        logins = folder / "passwords"
        logins.write_text("".join(f"{user}:{password}\n" for user, password in passwords.items()))
        subprocess.run(["mosquitto_passwd", "-U", logins], check=True)
        tls = [f"certfile {self.certificate}", f"keyfile {self.key}"]
        lines = [
            *("per_listener_settings true", f"user {getpass.getuser()}"),
            *("persistence true", f"persistence_location {folder}/"),
            *(f"listener {self.port} 127.0.0.1", "allow_anonymous true"),
            *(f"listener {self.secure_port} 127.0.0.1", f"password_file {logins}", *tls),
            *(f"listener {self.certified_port} 127.0.0.1", f"cafile {self.certificate}", *tls),
            *("require_certificate true", "use_identity_as_username true"),
        ]
        self._settings.write_text("\n".join([*lines, ""]))

    def start(self) -> None:
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(["mosquitto", "-c", self._settings], stderr=log)
        deadline = time.monotonic() + START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                return socket.create_connection(("127.0.0.1", self.certified_port)).close()
            except OSError:
                time.sleep(0.02)
        self.stop()
        raise RuntimeError(f"Mosquitto did not start. Its log:\n{self._log.read_text()}")

    def stop(self) -> None:
        """In good order, so that it keeps its sessions."""
        if self._process is not None:
            self._process.terminate()
            self._process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
