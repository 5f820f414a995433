"""As much of a schema registry's REST API as serializers and readers use, on loopback."""

import contextlib
import json
import re
import threading
import urllib.parse
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _reply(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_POST(self):
        subject = urllib.parse.unquote(re.match(r"/subjects/([^/?]+)", self.path)[1])
        entry = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if entry.get("schemaType") == "AVRO":  # which a registry leaves unsaid
            del entry["schemaType"]
        versions = self.server.subjects.setdefault(subject, [])
        entry |= {"id": len(self.server.schemas) + 1, "subject": subject}
        entry |= {"version": len(versions) + 1, "guid": str(uuid.UUID(int=entry["id"]))}
        self.server.schemas.append(entry)
        versions.append(entry)
        self._reply(200, entry)

    def do_GET(self):
        server, (path, _, query) = self.server, self.path.partition("?")
        server.requests += 1
        if server.failure:
            return self._reply(*server.failure)
        if server.login and self.headers["Authorization"] != server.login:
            return self._reply(401, {"error_code": 401})
        if match := re.fullmatch(r"/subjects/([^/]+)/versions/(\d+)", path):
            subject = urllib.parse.unquote(match[1])
            is_hidden = subject in server.soft_deleted and "deleted=true" not in query.lower()
            if is_hidden or subject not in server.subjects:
                return self._reply(404, {"error_code": 40401, "message": "Subject not found"})
            return self._reply(200, server.subjects[subject][int(match[2]) - 1])
        kind, name = re.fullmatch(r"/schemas/(ids|guids)/(.+)", path).groups()
        number = int(name) if kind == "ids" else uuid.UUID(name).int
        if number >= 2**31:  # no route takes what is not a Java int
            return self._reply(404, {"error_code": 404, "message": "HTTP 404 Not Found"})
        if number > len(server.schemas):
            return self._reply(404, {"error_code": 40403, "message": "Schema not found"})
        return self._reply(200, server.schemas[number - 1])


@contextlib.contextmanager
def registry_server():
    """Set its `failure` to a status and a body, or its `login` to the header that it requires."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.schemas, server.subjects, server.requests = [], {}, 0
        server.failure = server.login = None
        server.soft_deleted = set()
        server.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
