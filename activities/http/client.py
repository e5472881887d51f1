"""The pooled HTTP client behind every task that calls a URL."""

import asyncio
import io
import re
import socket
from dataclasses import replace
from fnmatch import fnmatchcase
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO
from urllib.parse import urljoin, urlsplit

import aiohttp
from yarl import URL

from activities.http.guard import AddressGuard
from activities.http.messages import Pairs, Reply, Request
from activities.http.urls import escape
from headrace import limits, tracing
from headrace.bodies import unpack
from headrace.errors import InvalidError, TaskError, shorten
from headrace.expressions.values import quote
from headrace.settings import Settings
from headrace.temporal.room import SMALL_BYTES, room_to_parse

_REDIRECTS = (301, 302, 303, 307, 308)
_MAX_REDIRECTS = 10
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_FRAMING = ("content-length", "transfer-encoding")
# What follows a redirect to another origin. Any other header could be a credential.
_HARMLESS = re.compile(
    r"accept(-charset|-encoding|-language)?|content-(encoding|language|type)|idempotency-key|user-agent"
    r"|range|if-(match|modified-since|none-match|range|unmodified-since)",
    re.IGNORECASE,
)


class Http:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._guard = AddressGuard(settings.deny_networks, settings.allow_networks)
        # Idle connections are dropped before the usual 5 s of servers, so that no POST is sent into a closing one.
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=4, socket_factory=self._open_socket)
        self._session = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=30),
            headers={"User-Agent": "Headrace", "Accept-Encoding": "gzip, deflate"},
            auto_decompress=False,  # aiohttp takes compressed data that is cut short for the whole.
            max_field_size=64 * 1024,
        )

    async def aclose(self) -> None:
        await self._session.close()

    def _open_socket(self, info: aiohttp.AddrInfoType) -> socket.socket:
        """Every connection passes here with its final address, whatever DNS and redirects made of the URL."""
        family, kind, protocol, _, address = info
        if not self._guard.permits(address[0]):
            raise PermissionError(f"the address {address[0]} is refused by HEADRACE_DENY_NETWORKS")
        return socket.socket(family, kind, protocol)

    async def send(self, request: Request) -> Reply:
        url = _parse_url(request.url).extend_query(request.query)
        seconds = request.timeout or self._settings.http_timeout
        # The body waits on disk for its turn to be parsed, and that wait is no part of the call's time.
        with SpooledTemporaryFile(SMALL_BYTES) as body:
            reply = await self._traced(replace(request, headers=_clean(request.headers)), url, seconds, body)
            return reply if reply.fault else await _with_body(reply, body)

    async def _traced(self, request: Request, url: URL, seconds: float, body: IO[bytes]) -> Reply:
        with tracing.http_span("CLIENT", request.method) as span:
            if span is None:
                return await self._exchange(request, url, seconds, body)
            span.set_attributes({"server.address": url.host or "", "server.port": url.port or 0})
            if not any(name.lower() == "traceparent" for name, _ in request.headers):
                request = replace(request, headers=[*request.headers, ("traceparent", tracing.traceparent())])
            reply = await self._exchange(request, url, seconds, body)
            tracing.note_status(span, reply.status, fails_from=400)
            return reply

    async def _exchange(self, request: Request, url: URL, seconds: float, body: IO[bytes]) -> Reply:
        summary = _summary(request, url)
        try:
            async with asyncio.timeout(seconds):
                return await self._follow(request, url, summary, body)
        except aiohttp.ConnectionTimeoutError:
            raise TaskError(f"{summary} timed out while connecting", 504) from None
        except TimeoutError:
            raise TaskError(f"{summary} timed out (its limit is {seconds:g} s)", 504) from None
        except aiohttp.ClientConnectorError as error:
            denied = "HEADRACE_DENY_NETWORKS" in str(error.os_error)
            raise TaskError(f"{summary} could not connect: {error.os_error}", 403 if denied else 503) from None
        except (aiohttp.ClientError, ValueError) as error:
            # These two would print the whole URL.
            quiet = isinstance(error, aiohttp.ClientResponseError | aiohttp.InvalidURL)
            cause = getattr(error, "message", "the address is not valid") if quiet else str(error)
            raise TaskError(f"{summary} failed: {cause or type(error).__name__}", 502) from None

    async def _follow(self, request: Request, url: URL, summary: str, body: IO[bytes]) -> Reply:
        notes: tuple[str, ...] = ()
        for _ in range(_MAX_REDIRECTS + 1):
            async with self._session.request(
                request.method,
                self._rewrite(url),
                headers=request.headers,
                # As a stream, since asyncio would make several copies of a large body.
                data=io.BytesIO(request.body) if request.body else None,
                allow_redirects=False,
                ssl=request.client_certificate or request.verify,
            ) as response:
                if not (request.follow_redirects and response.status in _REDIRECTS and "Location" in response.headers):
                    return replace(await _read(response, summary, body), notes=notes)
            target = _parse_url(urljoin(str(url), response.headers["Location"]))
            if target.origin() != url.origin():
                harmless = [pair for pair in request.headers if _HARMLESS.fullmatch(pair[0])]
                request = replace(request, headers=harmless, client_certificate=None)
            if request.method != "HEAD" and (
                response.status == 303 or (response.status < 303 and request.method == "POST")
            ):
                if request.body and response.status != 303:
                    notes = (f"{summary} was redirected by a {response.status}, and went on as GET without its body",)
                headers = [pair for pair in request.headers if not pair[0].lower().startswith("content-")]
                request = replace(request, method="GET", headers=headers, body=None)
            url = target
        raise TaskError(f"{summary} was redirected more than the limit of {_MAX_REDIRECTS} times", 502)

    def _rewrite(self, url: URL) -> URL:
        for pattern, target in self._settings.host_rewrites.items():
            wanted = pattern.rpartition("://")[2].rstrip("/").lower()
            if any(fnmatchcase(host or "", wanted) for host in (url.host, f"{url.host}:{url.port}")):
                return URL(str(URL(target)).rstrip("/") + url.raw_path_qs, encoded=True)
        return url


def _summary(request: Request, url: URL) -> str:
    """What messages say of a request."""
    hidden = _parse_url(request.secret_base).raw_path.rstrip("/") if request.secret_base else ""
    path = f"/...{url.raw_path.removeprefix(hidden)}" if hidden else url.raw_path
    return shorten(f"{request.method} {url.origin()}{path}", 300)


def _parse_url(text: str) -> URL:
    """Path and query keep their escapes, which yarl would rewrite: a signature covers their exact text."""
    shown = quote(re.sub(r"//[^/]*@", "//", text).partition("?")[0])
    try:
        parts = urlsplit(text)
        site = URL(f"{parts.scheme}://{parts.netloc}")
    except ValueError:
        raise InvalidError(f"{shown} is not a valid URL") from None
    if site.scheme not in ("http", "https") or not site.raw_host:
        raise InvalidError(f"{shown} is not a URL that begins with http:// or https://")
    return site.join(URL.build(path=escape(parts.path), query_string=escape(parts.query), encoded=True))


def _clean(headers: Pairs) -> Pairs:
    """A value stays one value: line breaks become spaces, as RFC 9110 has it."""
    for name, _ in headers:
        if not _HEADER_NAME.fullmatch(name):
            raise InvalidError(f"{quote(name)} cannot be the name of a header")
    kept = [(name, value) for name, value in headers if name.lower() not in _FRAMING]
    return [(name, re.sub(r"[\x00-\x08\x0a-\x1f\x7f]+", " ", value).strip()) for name, value in kept]


def _as_text(header: str) -> str:
    """aiohttp leaves bytes that are no UTF-8 as surrogates. In a header they are Latin-1."""
    return re.sub("[\udc80-\udcff]", lambda match: chr(ord(match[0]) - 0xDC00), header)


async def _read(response: aiohttp.ClientResponse, summary: str, body: IO[bytes]) -> Reply:
    headers = {name.lower(): _as_text(", ".join(response.headers.getall(name))) for name in response.headers}
    return Reply(summary, response.status, headers, fault=await _receive(response, body))


async def _receive(response: aiohttp.ClientResponse, body: IO[bytes]) -> InvalidError | None:
    try:
        async for chunk in response.content.iter_any():
            body.write(chunk)
            if body.tell() > limits.VALUE_BYTES:
                return InvalidError(f"it is above the limit of {limits.VALUE_BYTES // limits.MB} MB", 413)
        body.flush()
    except aiohttp.ClientError:
        return InvalidError("the connection broke off before its end", 502)
    except TimeoutError:
        raise
    except OSError as error:
        return InvalidError(f"it cannot be kept in {gettempdir()}: {error.strerror}", 502)
    return None


async def _with_body(reply: Reply, body: IO[bytes]) -> Reply:
    size, coding = body.tell(), reply.headers.get("content-encoding", "")

    def load(limit: int) -> Reply:
        body.seek(0)
        try:
            return replace(reply, received=unpack(body.read(), coding, limit))
        except InvalidError as error:
            return replace(reply, fault=InvalidError(error.message, 413 if error.code == 413 else 502))

    if size < SMALL_BYTES and ((loaded := load(SMALL_BYTES)).fault is None or loaded.fault.code != 413):
        return loaded
    # Only unpacking tells how large a compressed body is.
    await room_to_parse(limits.VALUE_BYTES if coding else size)
    return await asyncio.to_thread(load, limits.VALUE_BYTES)
