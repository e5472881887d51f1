"""The command line's client for a running server."""

from collections.abc import AsyncIterator
from types import TracebackType
from typing import Any, Self

import httpx
from pydantic import SecretStr

from headrace.errors import HeadraceError, UnavailableError


class Remote:
    def __init__(self, url: str, key: SecretStr | None) -> None:
        self.url = url
        headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
        self._http = httpx.AsyncClient(base_url=url, headers=headers, timeout=httpx.Timeout(None, connect=10))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        await self._http.aclose()

    async def send(
        self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None, **query: Any
    ) -> httpx.Response:
        params = {name: value for name, value in query.items() if value is not None}
        try:
            return await self._http.request(method, path, json=body, params=params, headers=headers)
        except httpx.TransportError as error:
            raise UnavailableError(f"cannot reach Headrace at {self.url} ({error}); start it, or set --url") from None

    async def call(
        self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None, **query: Any
    ) -> Any:
        return self.read(await self.send(method, path, body, headers, **query))

    def read(self, reply: httpx.Response) -> Any:
        try:
            answer = reply.json() if reply.content else {}
            message = answer["error"]["message"] if reply.is_error else ""
        except (ValueError, LookupError, TypeError):
            raise HeadraceError(f"{self.url} answered {reply.status_code}, and not as Headrace would") from None
        if reply.is_error:
            raise HeadraceError(
                f"{message}; set HEADRACE_KEY" if reply.status_code == 401 else message, reply.status_code
            )
        return answer

    async def pages(self, path: str, key: str, **query: Any) -> AsyncIterator[Any]:
        token = None
        while True:
            page = await self.call("GET", path, None, None, pageToken=token, **query)
            for item in page[key]:
                yield item
            if not (token := page.get("nextPageToken")):
                return
