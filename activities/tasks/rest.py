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
from headrace.errors import InvalidError
from headrace.expressions.durations import Seconds
from headrace.expressions.references import Reference, names_in, split, text_of
from headrace.expressions.values import DataType, Variables, json_text, quote

Method = Annotated[Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"], BeforeValidator(upper)]


class CallRestEndpoint(AuthenticatedTask):
    names = ("GenericRestV2Task",)
    title = "Call REST Endpoint"
    outputs = dict.fromkeys(("responseBody", "responseStatus", "responseHeader"), DataType.STRING)
    required = ["url"]
    verbatim = ["url"]

    url: str = ""
    http_method: Method = "GET"
    url_query_strings: Map = []
    additional_headers: Map = []
    http_params: Map = []
    """Sent as headers, which is how every known export uses it."""
    json_additional_headers: Map = []
    request_body: Text = ""
    follow_redirects: bool = True
    throw_error: bool = True
    """Whether a status of 400 or more fails the task."""
    timeout: Seconds = 0
    user_agent: str = ""
    disable_ssl_validation: bool = Field(False, alias="disableSSLValidation")

    def reads(self) -> Iterable[str]:
        return names_in(self.url)

    def warnings(self) -> Iterable[str]:
        if self.request_body and self.http_method in ("GET", "HEAD") and "http_method" not in self.model_fields_set:
            yield "requestBody is not sent with GET; set httpMethod"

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
