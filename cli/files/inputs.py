"""Turns `--input` arguments into an integration's inputs."""

from collections.abc import Mapping

from cli.arguments import assignments
from headrace.errors import InvalidError, suggest
from headrace.expressions.values import DataType, Variables, parse_json


def read_inputs(texts: list[str], trigger_id: str, types: Mapping[str, str]) -> Variables:
    """`types` has the type of each input that the trigger takes."""
    given = {}
    for name, text in assignments(texts, "--input").items():
        if name not in types:
            raise InvalidError(f"{trigger_id} takes no input {name}; {suggest(name, types)}")
        try:
            given[name] = text if types[name] == DataType.STRING else parse_json(text)
        except InvalidError as error:
            raise InvalidError(f"input {name}: {error}") from None
    return given
