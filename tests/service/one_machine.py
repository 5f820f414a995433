"""A service with no Kafka, in a process or in a thread, and a receiver of its pages."""

import contextlib
import json
import queue
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from scripts.trials.rig import STREAM_SKEL, Process, wait_for
from stream_skel.monitoring import Metrics
from stream_skel.pipeline.monitor import Monitor
from stream_skel.service.local.journal import Message
from stream_skel.service.local.transport import LocalOptions, serve


def lines_of(path):
    """The whole lines of a file that may still be growing."""
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


class Site:
    """A model file and its outputs, in a folder."""

    def __init__(self, folder, model):
        self.folder, self.model = folder, folder / "served.skel"
        self.events, self.dead = folder / "events.jsonl", folder / "dead.jsonl"
        self.model.write_bytes(model.read_bytes())
        self.processes = []

    def serve(self, *options):
        """Its decisions come in its log."""
        usual = ["--model", self.model, "--events", self.events, "--dead", self.dead]
        command = [*STREAM_SKEL, "serve", *map(str, [*usual, "--metrics-port", 0, *options])]
        log = self.folder / f"serve-{len(self.processes)}.log"
        self.processes.append(Process(command, log, {}, subprocess.PIPE))
        return self.processes[-1]

    def close(self):
        for process in self.processes:
            process.end(signal.SIGKILL)
            with contextlib.suppress(OSError):
                process.popen.stdin.close()

    def told(self, kind):
        return [event for event in lines_of(self.events) if event["event"] == kind]

    def learnt(self):
        return {s.name: s.readings for s in Monitor.load(self.model).status() if s.readings}

    @contextlib.contextmanager
    def serving(self, source=None, **options):
        """In a thread, and stopped in good order at the end. Gives its input."""
        source, stop = source or Given(), threading.Event()
        options = LocalOptions(self.events, self.dead, **options)
        with ThreadPoolExecutor(1) as pool:
            ended = pool.submit(serve, self.model, source, options, Metrics("t"), stop)
            try:
                yield source
            finally:
                stop.set()
        ended.result()


class Given:
    """An input that a test fills."""

    connected = True

    def __init__(self, documents=()):
        self._waiting, self.running = queue.Queue(), False
        self.send(documents)

    def send(self, documents):
        self._waiting.put([Message(json.dumps(each).encode(), 0) for each in documents])

    def run(self, inbox, _):
        self.running = True
        while not (inbox.stop.is_set() and self._waiting.empty()):
            with contextlib.suppress(queue.Empty):
                inbox.add(self._waiting.get(timeout=0.01))


@contextlib.contextmanager
def webhook():
    """It answers with `status`, and keeps what it accepts in `posts`."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_POST(self):
            body, status = self.rfile.read(int(self.headers["Content-Length"])), server.status
            if status == 200:
                server.posts.append((self.path, self.headers, body))
            else:
                server.refused += 1
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def pages(count):
        wait_for(lambda: len(server.posts) >= count, f"{count} pages")
        return [json.loads(body) for *_, body in server.posts]

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/hooks/s3cret"
        server.status, server.posts, server.refused, server.pages = 200, [], 0, pages
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
