"""The HTTP server for /metrics, /healthz and /readyz."""

import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from stream_skel.errors import SkelError
from stream_skel.monitoring.catalogue import PREFIX
from stream_skel.monitoring.metrics import Metrics


class _Handler(WSGIRequestHandler):
    timeout = 30

    def log_message(self, *_: object) -> None:
        """A line for each scrape would bury the log."""


def _application(metrics: Metrics) -> WSGIApplication:
    registry = CollectorRegistry(support_collectors_without_names=True)
    registry.register(metrics)
    ProcessCollector(namespace=PREFIX.rstrip("_"), registry=registry)
    scrape = make_wsgi_app(registry)

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        if path == "/metrics":
            return scrape(environ, start_response)
        probes = {"/healthz": metrics.live, "/readyz": metrics.ready}
        if path not in probes:
            status, body = "404 Not Found", "The paths are /metrics, /healthz and /readyz."
        elif probes[path]:
            status, body = "200 OK", "ok"
        else:
            status, body = "503 Service Unavailable", "not ready" if metrics.live else "stalled"
        start_response(status, [("Content-Type", "text/plain")])
        return [f"{body}\n".encode()]

    return application


@contextmanager
def serving(metrics: Metrics, port: int, host: str = "127.0.0.1") -> Iterator[int]:
    """Answer from a thread until the block ends. Gives the port, which 0 leaves to the system."""

    class Server(ThreadingWSGIServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, *_: object) -> None:
            """Only a client that stalls or hangs up gets here; wsgiref reports our own faults."""

    try:
        server = make_server(host, port, _application(metrics), Server, _Handler)
    except (OSError, OverflowError) as error:
        raise SkelError(
            f"Cannot serve metrics on {host}:{port}: {str(error).rstrip('.')}. "
            "Choose another --metrics-port or --metrics-host."
        ) from error
    with server:
        threading.Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
