"""An MQTT subscription as messages. Each is acknowledged only once the journal has it."""

import logging
import queue
import re
import secrets
import ssl
import sys
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from stream_skel.errors import SkelError
from stream_skel.readings import Schema
from stream_skel.service import pace
from stream_skel.service.local import mqtt_topics
from stream_skel.service.local.inbox import Inbox
from stream_skel.service.local.journal import MAX_BYTES

log = logging.getLogger(__name__)

_HOST = r"(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|\[[\da-f:]+\]"
# The login runs to the last @, because generated secrets hold / and are pasted unescaped.
_URL = re.compile(rf"(mqtts?)://(?:([^:]*)(?::(.*))?@)?({_HOST})(?::(?P<port>\d+))?/?", re.I | re.A)
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_IN_FLIGHT = 65_535
"""The most unacknowledged messages that MQTT allows. Past these and its queue, a broker drops."""
_SESSION_NEVER_EXPIRES = 0xFFFF_FFFF
_KEEPALIVE_SECONDS = 20
"""A dead connection is noticed within twice this."""


def tls_context(cafile: str | None, certfile: str | None, keyfile: str | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=cafile)
        if certfile:
            context.load_cert_chain(certfile, keyfile, password="")
    except OSError as error:
        raise SkelError(
            f"The files for TLS cannot be used ({error.strerror}). --mqtt-cafile, --mqtt-certfile "
            "and --mqtt-keyfile take PEM files, and the key must have no password."
        ) from None
    return context


class Mqtt:
    """The broker keeps its session, and so its messages, while the service is down."""

    def __init__(
        self, url: str, topic: str, password: str | None = None, tls: ssl.SSLContext | None = None
    ) -> None:
        parts = _URL.fullmatch(url.strip())
        # The address is not repeated, since it may hold a secret.
        if not parts or not 0 < int(parts["port"] or 1) <= 65_535:
            raise SkelError(
                "--mqtt takes mqtt://HOST:PORT, or mqtts:// for TLS. USER:PASSWORD@ may come "
                "before the host, and the topic goes in --topic."
            )
        scheme, user, secret, host, port = parts.groups()
        self._host, self._port = host.strip("[]"), int(port or _PORTS[scheme.lower()])
        self._login = (unquote(user), password or unquote(secret or "") or None) if user else None
        self._tls = (tls or tls_context(None, None, None)) if scheme.lower() == "mqtts" else None
        if tls and not self._tls:
            raise SkelError("mqtt:// has no TLS, and would ignore its files. Write mqtts://.")
        mqtt_topics.check(topic)
        self._topic = topic
        self._old_topic: str | None = None
        """What the session was last subscribed to."""
        self._received: queue.Queue[tuple[int, int, paho.MQTTMessage]] = queue.Queue(2 * _IN_FLIGHT)
        """Each with the count of connections lost before it, and its time."""
        self._connections_lost = 0
        self._refusal: str | None = None
        self._last_warning = ""
        self.connected = False

    def run(self, inbox: Inbox, schema: Callable[[], Schema]) -> None:
        journal = inbox.journal
        name = journal.note("mqtt client", str) or f"stream-skel-{secrets.token_hex(5)}"
        journal.set_note("mqtt client", name)
        self._old_topic = journal.note("mqtt topic", str)
        client = self._connect(name)
        try:
            while not inbox.stop.is_set():
                if self._refusal:
                    raise SkelError(self._refusal)
                if self.connected and self._old_topic != self._topic:
                    journal.set_note("mqtt topic", self._topic)
                    self._old_topic = self._topic
                self._take(client, inbox, schema())
        finally:
            client.disconnect()
            while not self._received.empty():  # QoS 0 would not come again
                self._take(client, inbox, schema(), unacknowledged=True)
            client.loop_stop()

    def _connect(self, name: str) -> paho.Client:
        client = paho.Client(
            CallbackAPIVersion.VERSION2, name, protocol=paho.MQTTv5, manual_ack=True
        )
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_subscribe, client.on_message = self._on_subscribe, self._on_message
        client.on_disconnect = self._on_disconnect
        if self._login:
            client.username_pw_set(*self._login)
        if self._tls:
            client.tls_set_context(self._tls)
        session = Properties(PacketTypes.CONNECT)
        session.SessionExpiryInterval, session.ReceiveMaximum = _SESSION_NEVER_EXPIRES, _IN_FLIGHT
        client.reconnect_delay_set(max_delay=pace.OUTAGE_SECONDS)
        client.connect_async(
            self._host, self._port, _KEEPALIVE_SECONDS, clean_start=False, properties=session
        )
        client.loop_start()
        return client

    def _take(
        self, client: paho.Client, inbox: Inbox, schema: Schema, unacknowledged: bool = False
    ) -> None:
        """Move what has come to the inbox. With `unacknowledged`, leave what will come again."""
        try:
            taken = [self._received.get(timeout=pace.POLL_SECONDS)]
        except queue.Empty:
            return
        size = len(taken[0][2].payload)
        while size < MAX_BYTES and len(taken) < _IN_FLIGHT and not self._received.empty():
            taken.append(self._received.get())
            size += len(taken[-1][2].payload)
        messages = [
            mqtt_topics.message(self._topic, each.topic, bytes(each.payload), at, schema)
            for _, at, each in taken
            if not (unacknowledged and each.qos)
        ]
        inbox.add(messages)
        for connection, _, each in () if unacknowledged else taken:
            if connection == self._connections_lost:  # or its id may be another message's by now
                client.ack(each.mid, each.qos)

    def _warn(self, trouble: str) -> None:
        """Log a trouble once for each outage."""
        if trouble != self._last_warning:
            self._last_warning = trouble
            log.warning(f"The MQTT broker at {self._host}:{self._port} {trouble}")

    def _on_connect(self, client: paho.Client, _: Any, flags: Any, reason: Any, __: Any) -> None:
        if reason.is_failure:
            self._warn(f"refused to connect ({reason}). Check the login, and that it has MQTT 5.")
            return
        if self._old_topic not in (None, self._topic):
            client.unsubscribe(str(self._old_topic))
        once = SubscribeOptions.RETAIN_SEND_IF_NEW_SUB  # a retained reading is old at a restart
        client.subscribe(self._topic, options=SubscribeOptions(qos=1, retainHandling=once))
        log.info("Connected", extra={"session_kept": flags.session_present})

    def _on_connect_fail(self, *_: Any) -> None:
        self._warn(f"does not answer ({sys.exception()}). Check the address, and the TLS settings.")

    def _on_subscribe(self, _: Any, __: Any, ___: Any, reasons: list[Any], ____: Any) -> None:
        if reasons[0].is_failure:
            self._refusal = f"The MQTT broker refused {self._topic} ({reasons[0]}). Check its ACLs."
            return
        if reasons[0].value == 0:
            self._warn("grants only QoS 0, so readings are lost while the service is down.")
        self.connected, self._last_warning = True, ""
        log.info("Subscribed", extra={"topic": self._topic})

    def _on_message(self, _: Any, __: Any, message: paho.MQTTMessage) -> None:
        self._received.put((self._connections_lost, time.time_ns() // 1_000_000, message))

    def _on_disconnect(self, _: Any, __: Any, ___: Any, reason: Any, ____: Any) -> None:
        self._connections_lost += 1
        if reason.is_failure and not self._last_warning:
            self._warn(f"hung up ({reason}). If it goes on, check the port, TLS and the login.")
        self.connected = False
