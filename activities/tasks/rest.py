"""Call REST Endpoint."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal
from urllib.parse import quote as percent_encode
from urllib.parse import unquote

from pydantic import BeforeValidator, Field
from pydantic_core import from_json

from activities.http.messages import Request
from activities.services import Services
from activities.tasks.base import Context
from activities.tasks.parameters import AuthenticatedTask, Map, Text, upper
from headrace.compiler.parameters import Duration, OnlyWith, Required, TaskOutputs, Verbatim
from headrace.errors import InvalidError
from headrace.expressions.references import Reference, names_in, split, text_of
from headrace.expressions.values import Variables, json_text, quote

Method = Annotated[Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"], BeforeValidator(upper)]


class CallRestEndpoint(AuthenticatedTask):
    names = ("GenericRestV2Task",)
    title = "Call REST Endpoint"
    google_only = ("useSSL", "urlFetchingService", "requestorId")

    url: Required[Verbatim[str]] = ""
    """The address to call. A value in it stays in the part where it was put."""
    http_method: Method = "GET"
    """The request's method."""
    url_query_strings: Map = []
    """Added to the URL's own query. A list repeats its key, and a value that is not set is left out."""
    additional_headers: Map = []
    """The request's headers."""
    http_params: Map = []
    """More headers, which is how every known export uses it."""
    json_additional_headers: Map = []
    """More headers, which exports give as JSON."""
    request_body: Annotated[Text, OnlyWith("http_method", ("POST", "PUT", "PATCH", "DELETE", "OPTIONS"))] = ""
    """Text, or a structure that is sent as JSON. Without a `Content-Type` header, its type is JSON if it parses and
    plain text if not."""
    follow_redirects: bool = True
    """Whether redirects are followed. Your headers do not follow to another origin."""
    throw_error: bool = True
    """Whether a status of 400 or more fails the task, with that status as `ErrorInfo.code`."""
    timeout: Duration = 0
    """For the whole call. `HEADRACE_HTTP_TIMEOUT` by default."""
    user_agent: str = ""
    """The `User-Agent` header."""
    disable_ssl_validation: bool = Field(False, alias="disableSSLValidation")
    """Whether any certificate is accepted."""

    class Outputs(TaskOutputs):
        response_body: str
        """The reply, decompressed and in its declared charset. It is parsed when its variable is JSON."""
        response_status: str
        """Such as `200 OK`."""
        response_header: str
        """The reply's headers, as JSON."""

    def reads(self) -> Iterable[str]:
        return names_in(self.url)

    async def run(self, context: Context, services: Services) -> None:
        body = self.request_body.encode() if self.request_body and self.http_method not in ("GET", "HEAD") else None
        headers = [*self.http_params, *self.json_additional_headers, *self.additional_headers]
        given = {name.lower() for name, _ in headers}
        defaults = {"Idempotency-Key": context.idempotency_key, "User-Agent": self.user_agent}
        if body and "content-type" not in given:
            defaults["Content-Type"] = _content_type(body)
        headers += [(name, value) for name, value in defaults.items() if value and name.lower() not in given]
        reply = await services.credentials.send(
            self.profile,
            Request(
                self.http_method,
                expand_url(self.url, context.variables),
                query=self.url_query_strings,
                headers=headers,
                body=body,
                timeout=self.timeout,
                follow_redirects=self.follow_redirects,
                verify=not self.disable_ssl_validation,
            ),
        )
        context.output("responseStatus", reply.status_line)
        context.output("responseHeader", json_text(reply.headers))
        context.output("responseBody", reply.text)
        if self.throw_error:
            reply.raise_for_status()


def _content_type(body: bytes) -> str:
    try:
        from_json(body, allow_inf_nan=False, cache_strings=False)
    except ValueError:
        return "text/plain; charset=utf-8"
    return "application/json"


def expand_url(template: str, variables: Variables) -> str:
    """Put values into a URL so that each stays in the part where its author put it."""
    url = ""
    pieces = list(split(re.sub(r"[\r\n\t]", "", template).strip(), variables))
    for piece, following in zip(pieces, [*pieces[1:], "/"], strict=False):
        if not isinstance(piece, Reference):
            url += piece
            continue
        text = text_of(piece, variables)
        in_host = re.fullmatch(r"\w+://[^/]*", url) and not text.startswith("/")
        is_whole_host = url.endswith("://") and str(following).startswith(("/", "?"))
        if not url:
            if not text:
                raise InvalidError(f"its URL begins with ${piece.name}$, which is not set")
            url = text.strip()
        elif "?" in url or "#" in url or (in_host and not is_whole_host):
            url += percent_encode(text, safe="")
        elif ".." in re.split(r"[/\\]", unquote(text)):
            raise InvalidError(f"${piece.name}$ is {quote(text)}, which would leave its place in the URL's path")
        else:
            # Slashes are kept, since Google's resource names hold them.
            url += percent_encode(text, safe="/:%!$&'()*+,;=" + ("" if in_host else "@"))
    return url
