"""FTP, and FTP over TLS."""

import io
import socket
import ssl
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from ftplib import FTP, FTP_TLS
from typing import Any
from urllib.parse import SplitResult, unquote

from fsspec.implementations.ftp import FTPFileSystem

from activities.connectors.blocking import CONNECT_SECONDS
from activities.connectors.files.store import Store, check_options

_SILENCE_SECONDS = 120


class _FileSystem(FTPFileSystem):  # type: ignore[misc]
    """fsspec's own way to connect trusts any certificate."""

    def __init__(self, client: FTP) -> None:
        self.ftp = client
        super().__init__(client.host, use_listings_cache=False)

    def _connect(self) -> None:
        """The client is connected already."""


class Ftp(Store):
    title = "an FTP server"

    def __init__(self, url: SplitResult, options: dict[str, Any]) -> None:
        check_options(options, "password", "ca_file")
        self._client = FTP()
        if url.scheme == "ftps":
            self._client = FTP_TLS(context=ssl.create_default_context(cafile=options.get("ca_file")))
        try:
            self._client.connect(url.hostname or "", url.port or 21, CONNECT_SECONDS)
            self._client.login(unquote(url.username or ""), options.get("password") or unquote(url.password or ""))
            if isinstance(self._client, FTP_TLS):
                self._client.prot_p()
        except Exception:
            self.close()
            raise
        self._wait_at_most(_SILENCE_SECONDS)
        super().__init__(_FileSystem(self._client), unquote(url.path).rstrip("/") or "/")

    def ping(self) -> None:
        self._wait_at_most(CONNECT_SECONDS)
        self._client.voidcmd("NOOP")
        self._wait_at_most(_SILENCE_SECONDS)

    def interrupt(self) -> None:
        if self._client.sock:
            self._client.sock.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with suppress(OSError):
            self._client.close()

    def _wait_at_most(self, seconds: int) -> None:
        self._client.timeout = seconds
        if self._client.sock:
            self._client.sock.settimeout(seconds)

    def _modified(self, details: dict[str, Any]) -> datetime | None:
        try:
            return datetime.strptime(details["modify"][:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC)
        except (KeyError, ValueError):  # A server without MLSD gives no exact time.
            return None

    def _read(self, place: str) -> bytes:
        data = io.BytesIO()
        self._client.retrbinary(f"RETR {place}", data.write)  # fsspec would report any refusal as a missing file.
        return data.getvalue()

    def _write(self, place: str, data: bytes, content_type: str) -> None:
        self._client.storbinary(f"STOR {place}", io.BytesIO(data))

    def _copy(self, source: str, target: str) -> None:
        with tempfile.TemporaryFile() as file:
            self._client.retrbinary(f"RETR {source}", file.write)
            file.seek(0)
            self._client.storbinary(f"STOR {target}", file)
