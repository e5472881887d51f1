"""Every function by family and name, and the base functions that start an expression."""

import time
import uuid

from headrace.errors import InvalidError, UnsupportedError, suggest
from headrace.expressions import references
from headrace.expressions.mapping import arithmetic, arrays
from headrace.expressions.mapping.added import START_FUNCTIONS, VALUE_FUNCTIONS
from headrace.expressions.mapping.function import Function, anything, integer
from headrace.expressions.mapping.json_values import JSON_FUNCTIONS
from headrace.expressions.mapping.sizes import check_length
from headrace.expressions.mapping.strings import STRING_FUNCTIONS
from headrace.expressions.values import quote


def _int_list(_: None, start: int, end: int) -> list[int]:
    check_length(end - start)
    return list(range(start, end))


def _system(name: str) -> Function:
    return Function(lambda context, _: context.variables.get(name), anything, needs_context=True, variable=name)


BASE = "baseFunction"

FAMILIES: dict[str, dict[str, Function]] = {
    BASE: {
        "GET_EXECUTION_ID": _system(references.EXECUTION_ID),
        "GET_INTEGRATION_NAME": _system(references.INTEGRATION_NAME),
        "GET_PROJECT_ID": _system(references.PROJECT_ID),
        "GET_REGION": _system(references.REGION),
        "GET_UUID": Function(lambda _: str(uuid.uuid4()), anything),
        "INT_LIST": Function(_int_list, anything, (integer, integer)),
        "NOW_IN_MILLIS": Function(lambda _: time.time_ns() // 1_000_000, anything),
    },
    "stringFunction": STRING_FUNCTIONS,
    "intFunction": arithmetic.INT_FUNCTIONS,
    "doubleFunction": arithmetic.DOUBLE_FUNCTIONS,
    "booleanFunction": arithmetic.BOOLEAN_FUNCTIONS,
    "jsonFunction": JSON_FUNCTIONS,
    "stringArrayFunction": arrays.STRING_ARRAY_FUNCTIONS,
    "intArrayFunction": arrays.INT_ARRAY_FUNCTIONS,
    "doubleArrayFunction": arrays.DOUBLE_ARRAY_FUNCTIONS,
    "booleanArrayFunction": arrays.BOOLEAN_ARRAY_FUNCTIONS,
}

# Headrace's own. They go by the value that they are given, and refuse what they could only get wrong.
VALUE, START = "valueFunction", "startFunction"
ADDED = {VALUE: VALUE_FUNCTIONS, START: START_FUNCTIONS}

# Google's editor and documentation show these under other names than its exports hold.
EDITOR_NAMES = {
    (BASE, "GENERATE_UUID"): "GET_UUID",
    (BASE, "GET_INTEGRATION_REGION"): "GET_REGION",
    ("doubleFunction", "GREATER_THAN_EQUAL_TO"): "GREATER_THAN_EQUALS",
    ("doubleFunction", "LESS_THAN_EQUAL_TO"): "LESS_THAN_EQUALS",
    ("jsonFunction", "FILTER"): "FILTER_ELEMENTS",
}

_PROTO_ADVICE = "keep the value in a JSON variable and use jsonFunction"
_UNSUPPORTED = {
    (BASE, "ENVIRONMENT"): "use a config variable",
    ("jsonFunction", "TO_PROTO"): _PROTO_ADVICE,
    ("jsonFunction", "TO_PROTO_ARRAY"): _PROTO_ADVICE,
}


def find_function(family: str, name: str) -> Function:
    if family in ("protoFunction", "protoArrayFunction"):
        raise UnsupportedError(f"{family} {quote(name)} works on protocol buffers; {_PROTO_ADVICE}")
    if family in ADDED:
        if name not in ADDED[family]:
            raise InvalidError(f"{family} has no function {quote(name)}; {suggest(name.upper(), ADDED[family])}")
        return ADDED[family][name]
    if family not in FAMILIES:
        raise InvalidError(f"{quote(family)} is not a family of functions; {suggest(family, FAMILIES)}")
    if advice := _UNSUPPORTED.get((family, name)):
        raise UnsupportedError(f"{family} {quote(name)} is not offered; {advice}")
    if function := FAMILIES[family].get(EDITOR_NAMES.get((family, name), name)):
        return function
    owners = [other for other, functions in FAMILIES.items() if name in functions]
    advice = f"it belongs to {', '.join(owners)}" if owners else suggest(name.upper(), FAMILIES[family])
    raise InvalidError(f"{family} has no function {quote(name)}; {advice}")
