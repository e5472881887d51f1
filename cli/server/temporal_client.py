"""Connects to Temporal."""

import re

from temporalio.client import Client, Interceptor
from temporalio.converter import DataConverter
from temporalio.service import RetryConfig, TLSConfig

from headrace.errors import HeadraceError, UnavailableError
from headrace.settings import Settings
from headrace.temporal.faults import refusal

# The SDK's errors are dumps of Rust values, in which these words stand for the usual causes.
_CAUSES = {
    "ConnectionRefused": "the connection was refused",
    "dns error": "its name is not known",
    "InvalidContentType": "it does not speak TLS, which an API key or a certificate turns on (HEADRACE_TEMPORAL_TLS)",
    "UnknownIssuer": "its certificate is not trusted; give its CA as HEADRACE_TEMPORAL_TLS_CA",
    "NotValidForName": "its certificate is for another name",
    "FRAME_SIZE_ERROR": "that port speaks no plain gRPC; check the port, or set HEADRACE_TEMPORAL_TLS=true",
    '"transport error"': "it closed the connection; it may want HEADRACE_TEMPORAL_TLS=true, or a client certificate",
}


async def connect(settings: Settings, converter: DataConverter, serves_callers: bool) -> Client:
    assert settings.temporal_address
    try:
        return await Client.connect(
            settings.temporal_address,
            namespace=settings.temporal_namespace,
            api_key=settings.temporal_api_key.get_secret_value() if settings.temporal_api_key else None,
            tls=_tls(settings),
            data_converter=converter,
            interceptors=_tracing(settings),
            # A caller is better served by a quick 503 than by the usual 10 s of retries.
            retry_config=RetryConfig(max_elapsed_time_millis=2_000) if serves_callers else None,
        )
    except (RuntimeError, ValueError) as error:
        # The SDK gives the status of its first call only as text.
        if status := re.search("Unauthenticated|PermissionDenied", str(error)):
            raise refusal(status[0]) from None
        cause = next((cause for sign, cause in _CAUSES.items() if sign in str(error)), error)
        raise UnavailableError(f"cannot reach Temporal at {settings.temporal_address}: {cause}") from None


def _tls(settings: Settings) -> TLSConfig | bool | None:
    """None leaves it to the SDK, which uses TLS when there is an API key."""
    files = (settings.temporal_tls_ca, settings.temporal_tls_cert, settings.temporal_tls_key)
    authority, certificate, key = (file.read_bytes() if file else None for file in files)
    if any(files):
        return TLSConfig(server_root_ca_cert=authority, client_cert=certificate, client_private_key=key)
    return settings.temporal_tls


def _tracing(settings: Settings) -> list[Interceptor]:
    """A span for each start, workflow and activity."""
    if not settings.otlp_endpoint:
        return []
    try:
        from cli.server.traces import start_tracing
    except ImportError:
        raise HeadraceError("HEADRACE_OTLP_ENDPOINT needs Headrace's [otel] extra") from None
    return [start_tracing(settings.otlp_endpoint)]
