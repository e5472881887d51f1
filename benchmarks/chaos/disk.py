"""A disk that can be filled and emptied, without harm to the machine's own."""

import errno
import resource
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.chaos.experiment import Outage
from tests.support.server import Server

_SECONDS = (12, 12)  # Longer than a heartbeat's time-out.
_MEGABYTES = 256


@contextmanager
def small_filesystem(folder: Path) -> Iterator[bool]:
    """Mount one on a new folder. Yields whether that was allowed, which it is to root on Linux."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={_MEGABYTES}m", "headrace-chaos", str(folder)]
    is_mounted = subprocess.run(mount, capture_output=True).returncode == 0
    try:
        yield is_mounted
    finally:
        if is_mounted:
            subprocess.run(["umount", "--lazy", str(folder)], check=True)


def filled(folder: Path) -> Outage:
    """For a folder with a `small_filesystem`."""
    assert folder.is_mount()
    ballast = folder / "ballast"

    def fill() -> None:
        with ballast.open("wb", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(2**20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    return Outage("full disk", fill, ballast.unlink, _SECONDS)


def unwritable(server: Server) -> Outage:
    """A file-size limit of zero fails every write of the server and its Temporal, and needs no privileges."""

    def limit(size: int) -> None:
        parent = psutil.Process(server.process.pid)
        parent.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
        for process in parent.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    return Outage("file-size limit", lambda: limit(0), lambda: limit(resource.RLIM_INFINITY), _SECONDS)
