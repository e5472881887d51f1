"""Turns `--input` arguments into an integration's inputs."""

from collections.abc import Mapping
from typing import Any

from cli.arguments import assignments
from headrace.errors import InvalidError, suggest
from headrace.expressions.values import DataType, Variables, parse_typed_json


def read_inputs(texts: list[str], trigger_id: str, types: Mapping[str, str]) -> Variables:
    """`types` has the type of each input that the trigger takes."""
    given, typed = {}, dict(text.partition("=")[::2] for text in texts)
    for name, text in assignments(texts, "--input").items():
        if name not in types:
            raise InvalidError(f"{trigger_id} takes no input {name}; {suggest(name, types)}")
        if typed[name].startswith("@") and not text.strip() and types[name] != DataType.STRING:
            raise InvalidError(f"input {name}: {typed[name][1:]} is empty; write its value there, or leave it out")
        try:
            given[name] = _read(text, DataType(types[name]))
        except InvalidError as error:
            raise InvalidError(f"input {name}: {error}") from None
    return given


def _read(text: str, kind: DataType) -> Any:
    # A double may be NaN or Infinity, which only text can carry to a server.
    if kind is DataType.STRING or (kind is DataType.DOUBLE and text.lstrip("+-") in ("NaN", "Infinity")):
        return text
    return parse_typed_json(text)
