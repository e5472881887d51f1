"""Call REST Endpoint."""

import asyncio
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from activities.http.bodies import FORM, content_type_in, with_body
from activities.http.messages import NotTextError, Pairs, Reply, Request
from activities.http.urls import fill_form, fill_url
from activities.services import Services
from activities.tasks.absent import go_without, note_unset
from activities.tasks.base import Context
from activities.tasks.parameters import AuthenticatedTask, Map, upper
from headrace.bodies import charset_of, media_type
from headrace.charsets import known_charset
from headrace.compiler.parameters import Duration, Json, OnlyWith, Required, TaskOutputs, Verbatim
from headrace.errors import HeadraceError
from headrace.expressions.references import names_in
from headrace.expressions.values import DataType, json_text, read_json
from headrace.temporal.room import SMALL_BYTES

_REMEDY = "set responseHasBytes to get it as base64, or responseCharset to its charset"

Method = Annotated[Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"], BeforeValidator(upper)]


class CallRestEndpoint(AuthenticatedTask):
    names = ("GenericRestV2Task",)
    short_key = "http"
    main_parameter = "url"
    title = "Call REST Endpoint"
    ours_alone = ("response_charset",)
    google_only = ("useSSL", "urlFetchingService", "requestorId")
    spellings = {"RequestHasBytes": "request_has_bytes", "ResponseHasBytes": "response_has_bytes"}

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
    request_body: Annotated[Json, OnlyWith("http_method", ("POST", "PUT", "PATCH", "DELETE", "OPTIONS"))] = None
    """Text, or a structure that is sent as JSON, or as the form or upload that the `Content-Type` header names."""
    request_has_bytes: bool = False
    """Whether `requestBody` is base64, and is sent as the bytes that it stands for."""
    response_has_bytes: bool = False
    """Whether `responseBody` is the reply's bytes in base64, as for a picture or a PDF."""
    response_charset: Annotated[str, AfterValidator(lambda name: name and known_charset(name))] = ""
    """The reply's charset, such as `windows-1252`, for a service that declares none or a wrong one."""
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

    def prepare_request(self, context: Context, services: Services) -> Request:
        url = fill_url(self.url, context.variables)
        note_unset(context, "url", "urlQueryStrings", "additionalHeaders", "httpParams", "requestBody")
        headers = [*self.http_params, *self.json_additional_headers, *self.additional_headers]
        given = {name.lower() for name, _ in headers}
        defaults = {"Idempotency-Key": context.idempotency_key, "User-Agent": self.user_agent}
        headers += [(name, value) for name, value in defaults.items() if value and name.lower() not in given]
        body = None
        if self.request_body is not None and self.http_method not in ("GET", "HEAD"):
            headers, body = self._with_body(headers, context)
        request = Request(
            self.http_method,
            url,
            query=self.url_query_strings,
            headers=headers,
            body=body,
            timeout=self.timeout,
            follow_redirects=self.follow_redirects,
            verify=not self.disable_ssl_validation,
        )
        context.log_request(request)
        return request

    async def run(self, context: Context, services: Services) -> None:
        reply = await services.credentials.send(self.profile, self.prepare_request(context, services))
        context.log(*reply.notes)
        try:
            if len(reply.received) < SMALL_BYTES:
                self._put_out(reply, context)
            else:
                await asyncio.to_thread(self._put_out, reply, context)
        except HeadraceError:
            if not (self.throw_error and reply.status >= 400):  # Policies must see the status.
                raise
        if self.throw_error:
            reply.raise_for_status()

    def _with_body(self, headers: Pairs, context: Context) -> tuple[Pairs, bytes]:
        value, written = self.request_body, context.body.parameters["requestBody"]
        content_type = content_type_in(headers)
        if media_type(content_type) == FORM and isinstance(value, str) and not self.request_has_bytes:
            value = fill_form(written, context.variables, charset_of(content_type))
        return with_body(headers, value, content_type or _usual_type(value), self.request_has_bytes)

    def _put_out(self, reply: Reply, context: Context) -> None:
        context.output("responseStatus", reply.status_line)
        context.output("responseHeader", json_text(reply.headers))
        context.output("responseBody", None)  # An earlier reply must not pass for this one.
        try:
            body = reply.base64() if self.response_has_bytes else reply.text(self.response_charset, _REMEDY)
        except NotTextError as error:
            go_without(context, "responseBody", error)
            return
        variable = context.body.outputs["responseBody"]
        is_json = media_type(reply.headers.get("content-type", "")).endswith(("/json", "+json"))
        if is_json and context.plan.types.get(variable) is DataType.JSON and not self.response_has_bytes:
            # Only the header can tell a number, or a text in quotes, from plain text.
            with suppress(ValueError):
                context.write(variable, _single_value(body))
                return
        context.output("responseBody", body)


def _single_value(text: str) -> Any:
    """Objects and arrays are known by their first character, and are read as any value from outside is."""
    if re.match(r"\s*[{\[]", text):
        raise ValueError
    return read_json(text)


def _usual_type(value: Any) -> str:
    try:
        if isinstance(value, str):
            read_json(value)
    except ValueError:
        return "text/plain; charset=utf-8"
    return "application/json"
