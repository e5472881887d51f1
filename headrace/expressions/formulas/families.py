"""Which function a name or an operator stands for, and the type of what it gives.

Google's function is taken where the types show that it is the one meant. Otherwise it is Headrace's own of that name,
which goes by the value. The parser and the printer both ask here, so they cannot disagree.
"""

from typing import Any

from headrace.expressions.formulas.tree import Call, Chain, Lambda, Literal, Read, Types, text_in
from headrace.expressions.mapping.catalogue import ADDED, BASE, EDITOR_NAMES, FAMILIES, START, VALUE
from headrace.expressions.mapping.function import Function, integer
from headrace.expressions.mapping.strings import looks_like_a_pattern
from headrace.expressions.references import parse_reference
from headrace.expressions.values import INT_RANGE, DataType, to_number, type_of

STRING, INT, DOUBLE, BOOLEAN, JSON = DataType.STRING, DataType.INT, DataType.DOUBLE, DataType.BOOLEAN, DataType.JSON

# JSON comes first, as the family that takes a value of any type.
FAMILY_OF = {
    JSON: "jsonFunction",
    STRING: "stringFunction",
    INT: "intFunction",
    DOUBLE: "doubleFunction",
    BOOLEAN: "booleanFunction",
    DataType.STRING_ARRAY: "stringArrayFunction",
    DataType.INT_ARRAY: "intArrayFunction",
    DataType.DOUBLE_ARRAY: "doubleArrayFunction",
    DataType.BOOLEAN_ARRAY: "booleanArrayFunction",
}
_TYPE_OF = {family: kind for kind, family in FAMILY_OF.items()}
_ALL = FAMILIES | ADDED
CHAINED = (*FAMILY_OF.values(), VALUE)
STARTING = (BASE, START)

# By how tightly they bind. NOT stands between the joins and the comparisons, and a sign above them all.
JOIN, NEGATION, COMPARISON, FALLBACK, SUM, PRODUCT, SIGN, ATOM = range(8)
OPERATORS = {
    "AND": (JOIN, "AND"),
    "OR": (JOIN, "OR"),
    "=": (COMPARISON, "EQUALS"),
    "!=": (COMPARISON, "NOT_EQUALS"),
    "<": (COMPARISON, "LESS_THAN"),
    "<=": (COMPARISON, "LESS_THAN_EQUAL_TO"),
    ">": (COMPARISON, "GREATER_THAN"),
    ">=": (COMPARISON, "GREATER_THAN_EQUAL_TO"),
    "+": (SUM, "PLUS"),
    "-": (SUM, "SUBTRACT"),
    "*": (PRODUCT, "MULTIPLY"),
    "/": (PRODUCT, "DIVIDE"),
    "%": (PRODUCT, "MOD"),
}
WHOLE = Call(VALUE, "WHOLE")  # Refuses the fraction that a variable of integers would cut off.

_GIVING = {
    STRING: "CONCAT DECODE_BASE64_STRING EPOCH_TO_HUMAN_READABLE_TIME GET_UUID REPLACE_ALL SUBSTRING TO_BASE_64 "
    "TO_LOWERCASE TO_STRING TO_UPPERCASE ADD_TIME FORMAT_TIME JOIN NOW PAD_LEFT PAD_RIGHT PARSE_TIME REPLACE_REGEX "
    "SHA_256 START_OF TO_FIXED TRIM URL_DECODE URL_ENCODE",
    INT: "CEIL FLOOR LENGTH NOW_IN_MILLIS SIZE TO_INT TO_MILLIS",
    DOUBLE: "TO_DOUBLE",
    BOOLEAN: "AND CONTAINS EQUALS EQUALS_IGNORE_CASE GREATER_THAN GREATER_THAN_EQUALS GREATER_THAN_EQUAL_TO LESS_THAN "
    "LESS_THAN_EQUALS LESS_THAN_EQUAL_TO NAND NOR NOT OR TO_BOOLEAN XNOR XOR ALL ANY ENDS_WITH IS_EMPTY MATCHES "
    "NOT_EQUALS STARTS_WITH",
    DataType.STRING_ARRAY: "SPLIT TO_STRING_ARRAY KEYS",
    DataType.INT_ARRAY: "INT_LIST TO_INT_ARRAY",
    DataType.DOUBLE_ARRAY: "TO_DOUBLE_ARRAY",
    DataType.BOOLEAN_ARRAY: "TO_BOOLEAN_ARRAY",
}
_GIVES = {name: kind for kind, names in _GIVING.items() for name in names.split()}


def short(family: str) -> str:
    return family.removesuffix("Function")


def function_of(call: Call) -> Function:
    return _ALL[call.family][call.name]


def names_in(*families: str) -> list[str]:
    return [name for family in families for name in _ALL[family]]


def exact_name(family: str, name: str) -> str | None:
    """What a family's rows call a function, if it has it."""
    name = EDITOR_NAMES.get((family, name), name)
    return name if name in _ALL[family] else None


def label_of_added(family: str, name: str) -> str:
    """With its family, where Google has another function of that name."""
    return f"{short(family)}:{name}" if name in names_in(*FAMILIES) else name


def result_type(call: Call) -> DataType:
    if call.name in _GIVES:
        return _GIVES[call.name]
    if call.family == BASE:
        return STRING
    own = _TYPE_OF.get(call.family, JSON)
    if own is JSON or call.name in ("TO_JSON", "FOR_EACH"):
        return JSON
    if call.name in ("GET", "MAX", "MIN", "SUM"):
        return own.element or JSON
    return {"AVG": DOUBLE, "ROUND": INT}.get(call.name, own)


def element_type(family: str) -> DataType:
    return _TYPE_OF.get(family, JSON).element or JSON


def literal_type(value: Any) -> DataType:
    if not isinstance(value, list):
        return JSON if type(value) is int and value not in INT_RANGE else type_of(value)
    kinds = {JSON if isinstance(item, list) else literal_type(item) for item in value}
    return DataType[f"{kinds.pop().name}_ARRAY"] if len(kinds) == 1 and JSON not in kinds else JSON


def declared_type(text: str, types: Types) -> DataType:
    reference = parse_reference(text)
    return JSON if reference.path else DataType(types.get(reference.name, JSON))


def type_of_chain(chain: Chain, types: Types) -> DataType:
    """`types` also holds the elements of the lambdas around it."""
    match chain.calls[-1] if chain.calls else chain.start:
        case Call() as call:
            return result_type(call)
        case Read(text):
            return declared_type(text, types)
        case Literal(value):
            return literal_type(value)


def may_lose_a_fraction(target: str, value: Chain, types: Types) -> bool:
    wanted = declared_type(target, types)
    return INT in (wanted, wanted.element) and type_of_chain(value, types) is not wanted


def family_for(name: str, receiver: DataType) -> str | None:
    """The family that a name belongs to on a value of this type, before its arguments are known."""
    families = (FAMILY_OF[receiver], VALUE, *FAMILY_OF.values())
    return next((family for family in families if exact_name(family, name)), None)


def call_for(family: str, name: str, arguments: tuple[Chain | Lambda, ...], types: Types) -> Call:
    """The call in `family_for`'s family, unless that would refuse the arguments or might misread one."""
    call = Call(family, exact_name(family, name) or name, arguments)
    if name in ADDED[VALUE] and (not function_of(call).takes(len(arguments)) or _may_misread(call, types)):
        return Call(VALUE, name, arguments)
    return call


def _may_misread(call: Call, types: Types) -> bool:
    """Google's functions cut the fraction off an integer argument, and its REPLACE_ALL may take text for a pattern."""
    if call.name == "REPLACE_ALL":
        return looks_like_a_pattern(text_in(call.arguments[0]))
    parameters = function_of(call).parameters
    return any(
        isinstance(argument, Chain) and type_of_chain(argument, types) not in (INT, DataType.INT_ARRAY)
        for index, argument in enumerate(call.arguments)
        if call.family == FAMILY_OF[DataType.INT_ARRAY] or parameters[index : index + 1] == (integer,)
    )


def operator_call(sign: str, left: Chain, right: Chain, types: Types) -> Call:
    level, name = OPERATORS[sign]
    kind, other = type_of_chain(left, types), type_of_chain(right, types)
    if sign == "+" and (kind is other is STRING or _is_prose(left) or _is_prose(right)):
        # Google's would write a large amount as 1.2345678E7.
        return Call(VALUE if {kind, other} & {DOUBLE, JSON} else FAMILY_OF[STRING], "CONCAT", (right,))
    if level == COMPARISON and sign not in ("=", "!=") and kind is other and kind in (INT, DOUBLE):
        return call_for(FAMILY_OF[kind], name, (right,), types)
    return Call(VALUE, name, (right,))


def adds_text_and_number(left: Chain, right: Chain, types: Types) -> bool:
    return {type_of_chain(left, types), type_of_chain(right, types)} in ({STRING, INT}, {STRING, DOUBLE})


def _is_prose(chain: Chain) -> bool:
    """Text that nobody can have meant as a number, so that what is added to it becomes text too."""
    if chain.calls:
        return chain.calls[-1].name == "CONCAT"
    return (text := text_in(chain)) is not None and to_number(text) is None
