"""The commands that each kept history leads to, as text.

python -m tests.upgrade.traces    # rewrites them, after a wrong result has been corrected
"""

import asyncio
import difflib
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from datetime import datetime
from pathlib import Path

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from temporalio.api.common.v1 import Payload

from tests.upgrade.kept import recordings
from tests.upgrade.replay import replay

TRACES = Path(__file__).with_name("traces")

# These tell where the replay ran, and nothing of what it decided.
_INCIDENTAL = ("task_queue", "namespace", "stack_trace")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")
# Ids and hashes keep their first eight digits, and the folder in which a recording was made is left out.
_NOISE = re.compile(r"(?<=\b[0-9a-f]{8})[0-9a-f-]{8,}|/[\w/]+(?=/data/mail/)")
_WIDTH = 160
_LONG_VALUE = 400
_WORTH_A_NAME = 50
_COMMANDS_AT_EACH_END = 30


def fields_of(recording):
    """The fields that messages had when it was made."""
    lines = (TRACES / f"{recording.name}.fields.txt").read_text().splitlines()
    return {name: fields for name, *fields in map(str.split, lines)}


def keep(recording, fields, text):
    lines = sorted(f"{name} {' '.join(names)}\n" for name, names in fields.items())
    (TRACES / f"{recording.name}.fields.txt").write_text("".join(lines))
    (TRACES / f"{recording.name}.txt").write_text(text, encoding="utf-8")


async def trace(recording, fields):
    runs = sorted([run async for run in replay(recording, fields)], key=lambda run: run.name)
    assert {run.name: run.failure for run in runs if run.failure} == {}, "these histories do not replay"
    return "\n".join(map(_text, runs))


async def differences(recording):
    """Yields each history that today's code takes another way: its name, and the replay's error or a diff."""
    sections = (TRACES / f"{recording.name}.txt").read_text(encoding="utf-8").split("\n\n")
    kept = {lines[0]: lines for lines in map(str.splitlines, sections)}
    async with aclosing(replay(recording, fields_of(recording))) as runs:
        async for run in runs:
            before, now = kept.pop(run.name, []), _text(run).splitlines()
            if run.failure or before != now:
                diff = difflib.unified_diff(before, now, "kept", "today", lineterm="", n=2)
                yield run.name, run.failure or "\n".join(diff)
    assert not kept, f"these traces have no history: {list(kept)}"


def _text(run):
    """A name, and then numbered commands. `<1.result>` stands for a value that the input or a command had before."""
    writer, lines = _Writer(run.began), [run.name]
    for given in run.given:
        writer.shorten(_plain(given), "input")
    numbered = list(enumerate(run.commands, 1))
    if len(numbered) > 2 * _COMMANDS_AT_EACH_END:
        del numbered[_COMMANDS_AT_EACH_END:-_COMMANDS_AT_EACH_END]
    for number, command in numbered:
        kind = command.WhichOneof("variant")
        arguments = _plain(command.user_metadata) | _plain(getattr(command, kind))
        lines += _lay_out(f"{number} {kind}", writer.shorten(arguments, str(number)), "  ")
    return "".join(f"{line}\n" for line in lines)


def _plain(value):
    """A protocol buffer as JSON, with payloads opened."""
    if isinstance(value, Payload):
        return json.loads(value.data or "null")
    if isinstance(value, Duration):
        return _Bare(f"{value.ToTimedelta().total_seconds():.12g}s")
    if isinstance(value, Message):
        return {
            field.name: _Bare(field.enum_type.values_by_number[item].name) if field.enum_type else _plain(item)
            for field, item in value.ListFields()
            if field.name not in _INCIDENTAL
        }
    if isinstance(value, Mapping):
        return {key: _plain(value[key]) for key in sorted(value)}
    if isinstance(value, Sequence) and not isinstance(value, str):
        return _plain(value[0]) if len(value) == 1 else list(map(_plain, value))
    return value


class _Bare(str):
    """Text of the trace's own, which is written without quotes."""


class _Writer:
    """Shortens the values of one history: times, long values, and those that it has seen before."""

    def __init__(self, began):
        self._began = began
        self._names = {}

    def shorten(self, value, path):
        text = json.dumps(value, sort_keys=True)
        if len(text) > _WORTH_A_NAME and "." in path and self._names.setdefault(text, path) != path:
            return _Bare(f"<{self._names[text]}>")
        if isinstance(value, dict):
            return {key: self.shorten(item, f"{path}.{key}") for key, item in value.items()}
        if isinstance(value, list) and (len(text) <= _LONG_VALUE or any(isinstance(item, dict) for item in value)):
            return [self.shorten(item, f"{path}.{index}") for index, item in enumerate(value)]
        if len(text) > _LONG_VALUE:
            return _Bare(f"{text[:40]}... ({len(value)} long, {hashlib.sha256(text.encode()).hexdigest()[:8]})")
        if isinstance(value, str) and _TIME.fullmatch(value):
            return _Bare(f"{(datetime.fromisoformat(value) - self._began).total_seconds():+.3f}s")
        return type(value)(_NOISE.sub("", value)) if isinstance(value, str) else value


def _inline(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return value if isinstance(value, _Bare) else json.dumps(value, ensure_ascii=False)


def _lay_out(label, value, indent):
    """One line if it fits. Otherwise the members follow below, and the short ones share lines."""
    line = f"{indent}{label}: {_inline(value)}"
    if len(line) <= _WIDTH or not isinstance(value, dict | list):
        return [line]
    lines, has_room = [f"{indent}{label}:"], False
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        first, *rest = _lay_out(key, item, indent + "  ")
        if has_room and not rest and len(joined := f"{lines[-1]}, {first.lstrip()}") <= _WIDTH:
            lines[-1] = joined
        else:
            lines += [first, *rest]
        has_room = not rest
    return lines


if __name__ == "__main__":
    for each in recordings():
        keep(each, fields_of(each), asyncio.run(trace(each, fields_of(each))))
