"""What can be told from a script's text, with no engine."""

import re
from collections.abc import Iterator

from activities.scripts.function_names import FUNCTION_NAMES
from activities.scripts.script import Language

# These patterns are compiled at their first use, which keeps the import cheap.
_JSONNET_TOKEN = r"""(?xs)
    (?P<blank> \s+ | (?://|\#)[^\n]* | /\*.*?(?:\*/|\Z) )
  | \|\|\|-?[ \t\r]*\n\n*+ (?P<indent>[ \t]++)[^\n]*\n (?:(?P=indent)[^\n]*\n|\n)*+ [ \t]*\|\|\|
  | \|\|\|.*
  | @"(?:[^"]|"")*+"? | @'(?:[^']|'')*+'?
  | "(?:[^"\\]|\\.)*+"? | '(?:[^'\\]|\\.)*+'?
  | \w+ | .
"""
_JAVASCRIPT_TOKEN = r"""(?xs)
    (?P<comment> //[^\n\r\u2028\u2029]* | /\*.*?\*/ )
  | "(?:[^"\\\n]|\\.)*+" | '(?:[^'\\\n]|\\.)*+'
  | `(?:[^`\\$]|\\.|\$\{[\w\s.]*\}|\$(?!\{))*+`
  | (?:[/"'`]|<!--|-->|\#!).*
"""
_PLAIN_STRING = r""""[^"\\\n]*"|'[^'\\\n]*'"""
_LIBRARY = ('"functions"', "'functions'")
_ENTRY = r"\bfunction\s+executes?Script\s*\(\s*(\w+)\s*\)"
_READ = rf"\s*\.\s*getParameter\s*\(\s*({_PLAIN_STRING})\s*\)"
_OTHER_METHOD = (
    r"\s*\.\s*(?:setParameter|log|getEventExecutionInfoId|getIntegrationName|getRegion|get(?:Gcp|GoogleCloud)ProjectId)"
    r"\s*\("
)
# Ways to reach the event, or to spell its name, without that name.
_INDIRECT = r"\b(?:arguments|eval|Function|constructor|caller|globalThis|this|getParameter|executes?Script)\b|\\u"


def variables_read(language: Language, source: str) -> tuple[str, ...] | None:
    """The variables that a script reads, or None unless each read is sure to be by a literal name."""
    literals = _jsonnet_reads(source) if language == "jsonnet" else _javascript_reads(source)
    return None if literals is None else tuple(dict.fromkeys(literal[1:-1] for literal in literals))


def names_set(language: Language, source: str) -> frozenset[str] | None:
    """The variables that a script may set, or None for any."""
    if language == "javascript":
        literals = re.findall(rf"\bsetParameter\b(?:\s*\(\s*({_PLAIN_STRING})\s*,)?", source)
        is_known = all(literals) and _javascript_reads(source) is not None
        return frozenset(literal[1:-1] for literal in literals) if is_known else None
    tokens = _jsonnet_tokens(source)
    keys, depth = set(), 0
    in_local = False
    for i, token in enumerate(tokens[:-5]):
        if depth == 0:
            in_local = token == "local" or (in_local and tokens[i - 1] != ";")
            if not in_local and token not in ("{", "+"):  # The result is no plain object.
                return None
        elif depth == 1 and not in_local and token == ":":
            key = tokens[i - 2] if tokens[i - 1] == "+" else tokens[i - 1]
            if key == "]" or "\\" in key:
                return None
            keys.add(key.strip("\"'"))
        depth += (token in "{[(") - (token in "}])")
    return frozenset(keys)


def unknown_functions(source: str) -> list[str]:
    """The names that a Jsonnet template takes from the `functions` library and that it lacks."""
    tokens = _jsonnet_tokens(source)
    bindings = _bindings(tokens)
    # In [f.name for f in files], f is not the library. With such a name, only calls count.
    reused = {tokens[i] for i in _uses(tokens, bindings) if tokens[i + 1] != "."}
    names = [
        tokens[i + 2]
        for i in _uses(tokens, bindings)
        if tokens[i + 1] == "." and (tokens[i] not in reused or tokens[i + 3] == "(")
    ]
    return [name for name in dict.fromkeys(names) if name.isidentifier() and name not in FUNCTION_NAMES]


def _jsonnet_tokens(source: str) -> list[str]:
    """With blanks at the end, so that looking a few tokens ahead or back is always safe."""
    return [match[0] for match in re.finditer(_JSONNET_TOKEN, source) if not match["blank"]] + [""] * 5


def _is_binding(tokens: list[str], i: int) -> bool:
    """Whether `name = import "functions";` starts here."""
    return tokens[i + 1 : i + 3] == ["=", "import"] and tokens[i + 3] in _LIBRARY and tokens[i + 4] in (";", ",")


def _bindings(tokens: list[str]) -> set[str]:
    return {token for i, token in enumerate(tokens) if token.isidentifier() and _is_binding(tokens, i)}


def _uses(tokens: list[str], names: set[str]) -> Iterator[int]:
    return (
        i for i, token in enumerate(tokens) if token in names and tokens[i - 1] != "." and not _is_binding(tokens, i)
    )


def _jsonnet_reads(source: str) -> list[str] | None:
    tokens = _jsonnet_tokens(source)
    # A library that is passed around or indexed could have its extVar called under any name.
    if any(tokens[i + 1] != "." for i in _uses(tokens, {"std", *_bindings(tokens)})):
        return None
    literals = []
    for i, token in enumerate(tokens):
        if token.startswith("|||") and not token[3:].endswith("|||"):
            return None
        if token == "import" and not (tokens[i - 2].isidentifier() and _is_binding(tokens, i - 2)):
            return None
        if token == "extVar":
            opening, literal, closing = tokens[i + 1 : i + 4]
            if opening + closing != "()" or not re.fullmatch(_PLAIN_STRING, literal):
                return None
            literals.append(literal)
    return literals


def _javascript_reads(source: str) -> list[str] | None:
    # Only a parser can tell a division from a regular expression. So from the first such doubt on, comments stay, and
    # like strings they are searched as if they were code. That errs towards None.
    code = re.sub(_JAVASCRIPT_TOKEN, lambda match: " " if match["comment"] else match[0], source)
    if not (entry := re.search(_ENTRY, code)):
        return None
    event = rf"\b{entry[1]}\b"
    code = f"{code[: entry.start()]} {code[entry.end() :]}"
    # What a call holds stays in the text: in a comment or a string, its quotes could enclose real code.
    rest = re.sub(rf"{event}(?:(?={_READ})\s*\.\s*getParameter|{_OTHER_METHOD})", " ", code)
    if re.search(f"{event}|{_INDIRECT}", rest):
        return None
    return re.findall(f"{event}(?={_READ})", code)
