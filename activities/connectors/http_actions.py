"""The HTTP family: Google's HTTP connector, and connectors whose actions are named `VERB_path`."""

import base64
import re
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from activities.connectors.base import Call, Result
from activities.http.messages import Pairs, Reply, Request
from activities.http.urls import fill_path, to_pairs, under
from headrace.errors import InvalidError, UnsupportedError
from headrace.expressions.values import DataType, adopt, convert, quote, to_text

_HTTP_REQUEST = "HttpRequest"
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
# Google tells apart actions that share a verb and a path by a suffix.
_ACTION = re.compile(rf"({'|'.join(_METHODS)})_(.*?)(\*\*notused\*\*.*)?")
# In Google's APIs a parameter right after the version is a resource's name, such as projects/p/databases/d.
_RESOURCE_NAME = re.compile(r"^(/?v\d\w*/\{)(?!\+)")


def build_request(base_url: str, call: Call) -> Request:
    if call.operation != "EXECUTE_ACTION":
        raise UnsupportedError(f"an HTTP connection runs actions, not {call.operation}")
    payload = _object(call.payload, "the payload")
    if _flag(payload, "ResponseHasBytes"):
        raise UnsupportedError("ResponseHasBytes is not supported: replies are read as text")
    if call.action == _HTTP_REQUEST:
        request = _http_request(base_url, payload)
    elif match := _ACTION.fullmatch(call.action):
        request = _named_action(base_url, match[1], unquote(match[2]), payload)
    else:
        raise UnsupportedError(f"an HTTP connection offers HttpRequest and VERB_path actions, not {quote(call.action)}")
    # A redirect could lead off the base URL.
    return replace(request, headers=_headers(payload, request, call), timeout=call.timeout, follow_redirects=False)


def read_reply(call: Call, reply: Reply) -> Result:
    if _flag(_object(call.payload, "the payload"), "FailOnError", default=True):
        reply.raise_for_status()
    status = "StatusCode" if call.action == _HTTP_REQUEST else "Status"
    return Result([{status: reply.status, "ResponseBody": reply.text, "ResponseHeaders": reply.headers}])


def _http_request(base_url: str, payload: dict[str, Any]) -> Request:
    method = to_text(payload.get("Method") or "GET").upper()
    if method not in _METHODS:
        raise InvalidError(f"the Method {quote(method)} is not one of {', '.join(_METHODS)}")
    url = _object(payload.get("Url"), "Url")
    if url.get("netloc") and not _is_host_of(base_url, to_text(url["netloc"])):
        raise InvalidError("Url.netloc names another host than the connection's; bind a connection to that host")
    path = to_text(url.get("path") or "")
    if url.get("params"):
        path += f";{to_text(url['params'])}"
    query = url.get("query")
    pairs = (
        parse_qsl(query.removeprefix("?"), True) if isinstance(query, str) else to_pairs(_object(query, "Url.query"))
    )
    return Request(method, under(base_url, path), pairs, body=_body(payload, "Body"))


def _named_action(base_url: str, method: str, template: str, payload: dict[str, Any]) -> Request:
    path = fill_path(_RESOURCE_NAME.sub(r"\1+", template), _object(payload.get("Path parameters"), "Path parameters"))
    query = to_pairs(_object(payload.get("Query parameters"), "Query parameters"))
    return Request(method, under(base_url, path), query, body=_body(payload, "RequestBody"))


def _is_host_of(base_url: str, netloc: str) -> bool:
    base = urlsplit(base_url)
    return netloc.lower() in (base.hostname, base.netloc.rpartition("@")[2].lower())


def _headers(payload: dict[str, Any], request: Request, call: Call) -> Pairs:
    # Where one address serves many sites, Host would pick the one that gets the credentials.
    given = [pair for pair in to_pairs(_object(payload.get("Headers"), "Headers")) if pair[0].lower() != "host"]
    defaults = {"Idempotency-Key": call.idempotency_key}
    if request.body is not None:
        defaults["Content-Type"] = (
            "application/octet-stream" if _flag(payload, "RequestHasBytes") else "application/json"
        )
    names = {name.lower() for name, _ in given}
    return given + [(name, value) for name, value in defaults.items() if value and name.lower() not in names]


def _body(payload: dict[str, Any], key: str) -> bytes | None:
    if (body := payload.get(key)) in (None, ""):
        return None
    if not _flag(payload, "RequestHasBytes"):
        return to_text(body).encode()
    try:
        return base64.b64decode("".join(to_text(body).split()), validate=True)
    except ValueError:
        raise InvalidError(f"{key} must be base64 when RequestHasBytes is true") from None


def _flag(payload: dict[str, Any], key: str, default: bool = False) -> bool:
    return default if payload.get(key) is None else bool(convert(payload[key], DataType.BOOLEAN))


def _object(value: Any, what: str) -> dict[str, Any]:
    fields = adopt(value or {}, DataType.JSON)
    if not isinstance(fields, dict):
        raise InvalidError(f"{what} must be a JSON object")
    return fields
