"""Spans for requests and outgoing calls. They cost nothing, and need no OpenTelemetry, until a tracer is set."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from opentelemetry.trace import Span, Tracer

_tracer: "Tracer | None" = None


def use(tracer: "Tracer") -> None:
    global _tracer
    _tracer = tracer


@contextmanager
def http_span(kind: Literal["SERVER", "CLIENT"], method: str, traceparent: str = "") -> Iterator["Span | None"]:
    """Give it no path, query, header or body: any of them can hold a secret."""
    if _tracer is None:
        yield None
        return
    from opentelemetry.trace import SpanKind
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    parent = TraceContextTextMapPropagator().extract({"traceparent": traceparent}) if traceparent else None
    with _tracer.start_as_current_span(method, parent, SpanKind[kind], {"http.request.method": method}) as span:
        yield span


def note_status(span: "Span", status: int, fails_from: int) -> None:
    from opentelemetry.trace import StatusCode

    span.set_attribute("http.response.status_code", status)
    if status >= fails_from:
        span.set_status(StatusCode.ERROR)


def traceparent() -> str:
    """The W3C header that names the current span."""
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    headers: dict[str, str] = {}
    TraceContextTextMapPropagator().inject(headers)
    return headers.get("traceparent", "")
