"""How the process collects garbage and gives memory back."""

import atexit
import ctypes
import gc
import sys

_M_MMAP_THRESHOLD = -3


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
