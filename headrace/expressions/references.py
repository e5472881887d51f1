"""References to variables, `$name$` and `$name.path$`, alone or inside text."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from headrace import limits
from headrace.errors import InvalidError
from headrace.expressions.paths import Path, get_path, parse_path
from headrace.expressions.values import parse_json, to_text

EXECUTION_ID = "`ExecutionId`"
EXECUTION_MODE = "`ExecutionMode`"
ERROR_INFO = "`ErrorInfo`"
INTEGRATION_NAME = "`IntegrationName`"
REGION = "`Region`"
PROJECT_ID = "`ProjectId`"
SYSTEM_VARIABLES = (EXECUTION_ID, EXECUTION_MODE, ERROR_INFO, INTEGRATION_NAME, REGION, PROJECT_ID)

# Only the opening dollar is consumed, since in "costs $5 or $price$" the second one opens the real reference.
_CANDIDATE = re.compile(r"\$(?=([^$\n]{1,500})\$)")
_NAME = re.compile(r"`([^`.\[]*)([^`]*)`(.*)|([^.\[]*)(.*)", re.DOTALL)
_LIKE_A_REFERENCE = re.compile(r"`[^`]+`.*|[^\W\d][\w-]*([.\[][^\s=&]*)?")
BEGINS_AS_JSON = re.compile(r'[\s\[]*[{\[]\s*"')


def is_config(name: str) -> bool:
    return name.startswith("`CONFIG_")


def is_read_only(name: str) -> bool:
    return name in SYSTEM_VARIABLES or is_config(name)


@dataclass(frozen=True)
class Reference:
    name: str
    path: Path = ()

    def read(self, variables: Mapping[str, Any]) -> Any:
        value = variables.get(self.name)
        if self.path and isinstance(value, str):
            # A REST reply is text. Reading into it saves people who write by hand a mapping task.
            if len(value) > limits.TEXT_READ_AS_JSON:
                limit = f"the limit of {limits.TEXT_READ_AS_JSON // limits.MB} MB for a path into text"
                raise InvalidError(f"{self.name} is above {limit}; declare it as JSON_VALUE")
            try:
                value = _json_in(value)
            except InvalidError as error:
                raise InvalidError(f"{self} cannot be read: {error}") from None
        return get_path(value, self.path)

    def __str__(self) -> str:
        steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return f"${self.name}{steps}$"


@lru_cache(maxsize=4)
def _json_in(text: str) -> Any:
    """Other text has no members. JSON that is broken has some, and none of them may pass for absent."""
    try:
        return parse_json(text)
    except InvalidError:
        if BEGINS_AS_JSON.match(text):
            raise
        return None


@lru_cache(maxsize=4096)
def parse_reference(text: str) -> Reference:
    """Read a reference, with or without its dollars. A path may stand inside or outside the backticks."""
    match = _NAME.fullmatch(text.strip().replace("$", ""))
    assert match, "the pattern's last branch matches any text"
    generated, inside, outside, plain, path = match.groups()
    if generated is None:
        return Reference(plain, parse_path(path))
    return Reference(f"`{generated}`", parse_path(inside + outside))


def references_in(value: Any) -> list[Reference]:
    """Everything that the strings in a value may refer to."""
    if isinstance(value, str):
        return [parse_reference(match[1]) for match in _CANDIDATE.finditer(value)]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [reference for item in items for reference in references_in(item)]


def meant_references(value: Any, declared: Container[str]) -> Iterator[Reference]:
    """Those to variables, and those that look as if they were. The text between two references is none."""
    if not isinstance(value, str):
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            yield from meant_references(item, declared)
        return
    candidates = [(match, parse_reference(match[1])) for match in _CANDIDATE.finditer(value)]
    done = 0
    for (match, reference), after in zip(candidates, [*candidates[1:], None], strict=False):
        takes_anothers_dollar = after and after[0].start() == match.end(1) and after[1].name in declared
        is_like_one = _LIKE_A_REFERENCE.fullmatch(match[1]) and not takes_anothers_dollar
        if match.start() >= done and (reference.name in declared or is_like_one):
            yield reference
            done = match.end(1) + 1


def names_in(value: Any) -> list[str]:
    return [reference.name for reference in references_in(value)]


def split(text: str, variables: Mapping[str, Any]) -> Iterator[str | Reference]:
    """The literal pieces of a text and its references. Dollars around anything but a variable's name are text."""
    done = 0
    for match in _CANDIDATE.finditer(text):
        if match.start() >= done and (reference := parse_reference(match[1])).name in variables:
            if match.start() > done:
                yield text[done : match.start()]
            yield reference
            done = match.end(1) + 1
    if done < len(text):
        yield text[done:]


def text_of(reference: Reference, variables: Mapping[str, Any]) -> str:
    value = reference.read(variables)
    return "" if value is None else to_text(value)


def expand_text(text: str, variables: Mapping[str, Any]) -> str:
    """Put each reference's text in its place, in one pass, so that what a variable holds is never expanded."""
    pieces = split(text, variables)
    return join_within_limit(piece if isinstance(piece, str) else text_of(piece, variables) for piece in pieces)


def join_within_limit(texts: Iterable[str]) -> str:
    pieces, length = [], 0
    for text in texts:
        pieces.append(text)
        length += len(text)
        if length > limits.VALUE_BYTES:
            raise InvalidError(f"the expanded text is above the limit of {limits.VALUE_BYTES // limits.MB} MB")
    return "".join(pieces)


def expand(
    value: Any, variables: Mapping[str, Any], fill: Callable[[str, Mapping[str, Any]], str] = expand_text
) -> Any:
    """Expand every string in a value. One that is exactly a reference becomes the variable's value, of any type.

    A variable that is declared but not set must be in `variables`, as None.
    """
    if isinstance(value, dict):
        return {key: expand(item, variables, fill) for key, item in value.items()}
    if isinstance(value, list):
        return [expand(item, variables, fill) for item in value]
    if not isinstance(value, str) or "$" not in value:
        return value
    first = next(split(value, variables))
    if isinstance(first, Reference) and value.count("$") == 2 and value.endswith("$"):
        return first.read(variables)
    return fill(value, variables)
