"""An identity provider on loopback, whose unsigned tokens Kafka's own validator accepts."""

import base64
import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs


def token(user, seconds):
    now = int(time.time())
    parts = ({"alg": "none"}, {"sub": user, "iat": now - 60, "exp": now + seconds})
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in parts)
    return b".".join([*encoded, b""]).decode()


@contextlib.contextmanager
def identity_provider(secrets, seconds):
    """It says that a token lasts `seconds`, and counts those that it gives in `granted`."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic "))
            client, secret = login.decode().split(":")
            allowed = secrets.get(client) == secret and form["grant_type"] == ["client_credentials"]
            server.granted += allowed
            grant = {"access_token": token(client, 600), "expires_in": seconds}
            self.send_response(200 if allowed else 401)
            self.end_headers()
            self.wfile.write(json.dumps(grant if allowed else {"error": "invalid_client"}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.granted = f"http://127.0.0.1:{server.server_port}/token", 0
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
