"""Places for large values that can be taken away: a folder, and S3."""

import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.chaos.experiment import Outage
from tests.services.s3 import KEY, SECRET, S3Server


@dataclass
class Place:
    settings: dict[str, object]
    outage: Outage


@contextmanager
def folder_behind_a_link(folder: Path, seconds: float) -> Iterator[Place]:
    """The link is turned to a file, in which nothing can be read or written."""
    (folder / "values").mkdir()
    (folder / "nothing").touch()

    def point_at(name: str) -> None:
        (folder / "next").symlink_to(name)
        (folder / "next").replace(folder / "link")

    point_at("values")
    outage = Outage("payload folder", lambda: point_at("nothing"), lambda: point_at("values"), (seconds, seconds))
    yield Place({"payload_url": folder / "link"}, outage)


class _Wire(socketserver.ThreadingTCPServer):
    """Passes connections on to a port, and while it is cut, closes them."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.is_cut = threading.Event()
        self._port = port

    def finish_request(self, request: socket.socket, client_address: object) -> None:  # type: ignore[override]
        with socket.create_connection(("127.0.0.1", self._port)) as onward:
            threading.Thread(target=self._carry, args=(onward, request), daemon=True).start()
            self._carry(request, onward)

    def _carry(self, source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            while (data := source.recv(2**16)) and not self.is_cut.is_set():
                target.sendall(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


@contextmanager
def s3_behind_a_wire(seconds: float) -> Iterator[Place]:
    with S3Server() as s3, _Wire(urlsplit(s3.options["endpoint_url"]).port) as wire:
        threading.Thread(target=wire.serve_forever, daemon=True).start()
        settings: dict[str, object] = {
            "payload_url": f"s3://{s3.bucket}/values",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{wire.server_address[1]}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        try:
            yield Place(settings, Outage("S3", wire.is_cut.set, wire.is_cut.clear, (seconds, seconds)))
        finally:
            wire.shutdown()
