"""The HTTP server for /metrics, /healthz and /readyz."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app

from stream_skel.monitoring import web
from stream_skel.monitoring.catalogue import PREFIX
from stream_skel.monitoring.metrics import Metrics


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
    listener = web.listen(host, port, "metrics", "--metrics-port or --metrics-host")
    # No request has a body, so none is taken in.
    with listener, web.answering(_application(metrics), listener, max_request_body_size=1):
        yield listener.getsockname()[1]
