"""The program of a child process: load one engine, then answer requests until the parent goes away."""

import json
import os
import re
import signal
import sys
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import IO, Any, NoReturn

from activities.scripts import wire
from activities.scripts.errors import ScriptError
from activities.scripts.script import Script, ScriptResult
from headrace import limits
from headrace.errors import InvalidError
from headrace.expressions.values import check_nesting

# An engine gets each variable as JSON text, and gives back values.
Engine = Callable[[Script], ScriptResult]

_SURROGATE = re.compile("[\ud800-\udfff]")
_GRACE_SECONDS = 2


def main(language: str, timeout_seconds: float, memory_mb: int) -> NoReturn:
    os.nice(5)  # The worker goes before runaway scripts.
    requests: SimpleQueue[wire.Message] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    engine = _load(language, memory_mb)
    replies = _take_output()
    reply: wire.Message = ({}, {})  # The first one says that the engine is loaded.
    while True:
        replies.writelines(wire.pack(*reply))
        replies.flush()
        del reply
        header, texts = requests.get()
        # Ends an orphan even while native code holds the GIL, which keeps the listening thread from doing so.
        signal.setitimer(signal.ITIMER_REAL, timeout_seconds + _GRACE_SECONDS)
        header["variables"] = {name: texts.pop(name).decode() for name in list(texts)}
        reply = _answer(engine, Script(**header))
        signal.setitimer(signal.ITIMER_REAL, 0)
        del header


def _load(language: str, memory_mb: int) -> Engine:
    """One engine to a process: each brings a runtime with threads and signal handlers of its own."""
    if language == "jsonnet":
        from activities.scripts import jsonnet

        return jsonnet.run
    from activities.scripts import javascript

    javascript.load(memory_mb)
    return javascript.run


def _listen(requests: SimpleQueue[wire.Message]) -> NoReturn:
    """Read while scripts run, too: the end of the input is how a child learns that its parent has died."""
    try:
        with os.fdopen(sys.stdin.fileno(), "rb") as stream:
            while True:
                requests.put(wire.read(stream))
    finally:
        os._exit(0)


def _take_output() -> IO[bytes]:
    """Keep the pipe for replies. What an engine prints must spoil neither them nor the worker's log."""
    replies = os.fdopen(os.dup(1), "wb")
    sys.stderr = os.fdopen(os.dup(2), "w")  # The traceback of a bug of ours does belong in that log.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    return replies


def _answer(engine: Engine, script: Script) -> wire.Message:
    header = {}
    texts, log = {}, []
    try:
        result = engine(script)
        log = result.log
        texts = {_well_formed(name): _encode(name, value) for name, value in result.writes.items()}
    except ScriptError as error:
        header["error"], log = _well_formed(error.message), error.log
    except InvalidError as error:
        header["error"] = _well_formed(ScriptError(error.message).message)
    return {**header, "log": [_well_formed(line) for line in log[: limits.LOGGED_LINES]]}, texts


def _encode(name: str, value: Any) -> bytes:
    check_nesting(value, f"the value of {name}")
    text = _well_formed(json.dumps(value, ensure_ascii=False, separators=(",", ":"))).encode()
    if (size := len(_well_formed(value).encode() if isinstance(value, str) else text)) > limits.VALUE_BYTES:
        limit = limits.VALUE_BYTES // limits.MB
        raise InvalidError(f"the value of {name} takes {size:,} bytes, above the limit of {limit} MB")
    return text


def _well_formed(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), int(sys.argv[3]))
