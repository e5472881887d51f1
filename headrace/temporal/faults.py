"""Translates Temporal's errors into ours."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from temporalio.client import RPCTimeoutOrCancelledError
from temporalio.exceptions import TemporalError
from temporalio.service import RPCError, RPCStatusCode

from headrace.errors import InvalidError, NotFoundError, UnavailableError

# A time-out does not tell who was slow. In an overload it is often this process.
_TOO_SLOW = "no answer came in time: this server, its workers or Temporal are overloaded or away"
_CAUSES = {
    RPCStatusCode.DEADLINE_EXCEEDED: _TOO_SLOW,
    RPCStatusCode.CANCELLED: _TOO_SLOW,
    RPCStatusCode.RESOURCE_EXHAUSTED: "Temporal is busy, and holds requests back",
    RPCStatusCode.FAILED_PRECONDITION: "Temporal could not do it just now, or no worker answers",
}


class NoAnswerError(UnavailableError):
    """Temporal may or may not have done what it was asked."""

    def __init__(self, detail: str, status: RPCStatusCode = RPCStatusCode.DEADLINE_EXCEEDED) -> None:
        self.cause = f"{_CAUSES.get(status, 'Temporal is not available')} ({detail})"
        super().__init__(self.cause)


def refusal(cause: str) -> UnavailableError:
    """Still 503: it is no fault of whoever called us, and work goes on once the key is mended."""
    return UnavailableError(
        f"Temporal refused Headrace's credentials ({cause}); check that HEADRACE_TEMPORAL_API_KEY or the client "
        "certificate is valid, and may write to HEADRACE_TEMPORAL_NAMESPACE"
    )


@contextmanager
def translated(subject: str) -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        if error.status == RPCStatusCode.NOT_FOUND:
            raise NotFoundError(f"there is no {subject}") from None
        if error.status == RPCStatusCode.INVALID_ARGUMENT:
            raise InvalidError(f"Temporal refused the {subject}: {error.message}") from None
        if error.status in (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED):
            raise refusal(error.message) from None
        raise NoAnswerError(error.message, error.status) from None
    except RPCTimeoutOrCancelledError as error:
        if isinstance(error.__cause__, asyncio.CancelledError):
            raise error.__cause__ from None  # The SDK wraps even our own cancellation.
        raise NoAnswerError("the request timed out") from None
    except TemporalError as error:
        if isinstance(error.cause, UnavailableError):
            raise error.cause from None  # From our storage for large values.
        raise
