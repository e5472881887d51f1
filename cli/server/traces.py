"""Sends spans to a collector. Importing this needs the [otel] extra."""

from collections.abc import Sequence
from importlib.metadata import version

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExportResult
from opentelemetry.trace import Status
from temporalio.contrib.opentelemetry import TracingInterceptor

from headrace import tracing


class _Exporter(OTLPSpanExporter):
    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        return super().export(list(map(_without_messages, spans)))


def _without_messages(span: ReadableSpan) -> ReadableSpan:
    """An error's text can quote a reply or a masked variable, so only its type is sent."""
    events = [
        Event(event.name, {"exception.type": (event.attributes or {}).get("exception.type", "")}, event.timestamp)
        for event in span.events
    ]
    return ReadableSpan(
        name=span.name,
        context=span.context,
        parent=span.parent,
        resource=span.resource,
        attributes=span.attributes,
        events=events,
        links=span.links,
        kind=span.kind,
        status=Status(span.status.status_code),
        start_time=span.start_time,
        end_time=span.end_time,
        instrumentation_scope=span.instrumentation_scope,
    )


def start_tracing(endpoint: str) -> TracingInterceptor:
    resource = Resource.create({"service.name": "headrace", "service.version": version("headrace")})
    provider = TracerProvider(resource=resource)
    provider.add_span_processor(BatchSpanProcessor(_Exporter(f"{endpoint}/v1/traces")))
    tracing.use(tracer := provider.get_tracer("headrace"))
    return TracingInterceptor(tracer)
