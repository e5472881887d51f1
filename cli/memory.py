"""How the process collects garbage, gives memory back, and gets enough open files."""

import atexit
import ctypes
import gc
import resource
import sys
from contextlib import suppress

_M_MMAP_THRESHOLD = -3
_OPEN_FILES = 65_536


def tune_collector() -> None:
    # The libraries that we load make many long-lived objects, which the collector would otherwise visit over and over.
    # But a run that leaves the cache is 70 KB of old garbage, which only a full collection frees.
    gc.set_threshold(20_000, 2, 2)
    atexit.register(gc.freeze)


def tune_for_worker() -> None:
    # What is loaded by now stays for good, and looking through it for garbage would stall runs.
    gc.freeze()
    # Left alone, glibc keeps freed blocks of up to 32 MB, in each thread's own arena.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 2**20)
    # Each call under way has a socket, and the usual soft limit is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
