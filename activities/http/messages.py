"""An outgoing request and its reply. They stand apart from the client, which is slow to import."""

from dataclasses import dataclass, field
from http.client import responses
from ssl import SSLContext
from typing import Any

from pydantic_core import from_json

from headrace.errors import TaskError

Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    query: Pairs = field(default_factory=list)
    headers: Pairs = field(default_factory=list)
    body: bytes | None = None
    timeout: float = 0  # Zero for the default.
    follow_redirects: bool = True
    verify: bool = True
    client_certificate: SSLContext | None = None
    secret_base: str = ""  # The start of a URL whose path no message may show.


@dataclass(frozen=True)
class Reply:
    request: str  # Method and address, without the query and anything else that could be a secret.
    status: int
    headers: dict[str, str]
    text: str

    @property
    def status_line(self) -> str:
        return f"{self.status} {responses.get(self.status, '')}".strip()

    def json_object(self) -> dict[str, Any]:
        """Empty when the reply is anything else."""
        try:
            found = from_json(self.text, allow_inf_nan=False)
        except ValueError:
            return {}
        return found if isinstance(found, dict) else {}

    def raise_for_status(self) -> None:
        if self.status >= 400:
            raise TaskError(f"{self.request} answered {self.status_line}: {self.text[:1000]}".rstrip(": "), self.status)
