"""Reading the nodes of a FieldMappingConfig, and noting what is wrong with them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic_core import from_json, to_json

from headrace.errors import InvalidError, Problem, UnsupportedError
from headrace.expressions.references import Reference, parse_reference
from headrace.expressions.typed import unwrap
from headrace.expressions.values import DataType, check_value, quote

_UNSUPPORTED_TYPES = ("PROTO_", "BYTES", "SERIALIZED_OBJECT", "NON_SERIALIZABLE")
_UNSUPPORTED_LITERALS = (["protoArray"], ["serializedObjectValue"])


class Findings:
    """The problems of one mapping, each under the row that was being read."""

    def __init__(self) -> None:
        self.field = ""
        self.problems: list[Problem] = []

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Note a fault and go on after the block, so that one reading finds them all."""
        try:
            yield
        except UnsupportedError as error:
            self.problems.append(Problem("", self.field, error.message, "not supported"))
        except InvalidError as error:
            self.refuse(error.message)

    def refuse(self, message: str) -> None:
        self.problems.append(Problem("", self.field, message))

    def warn(self, message: str) -> None:
        self.problems.append(Problem("", self.field, message, "warning"))

    def members(self, node: Any, what: str, *known: str) -> dict[str, Any]:
        """An object's members in camelCase, without the null ones. Unknown ones are likely to be misspelt."""
        if not isinstance(node, dict):
            raise InvalidError(f"{what} must be an object with {' or '.join(known)}, not {quote(node)}")
        members = {camel_case(key): item for key, item in node.items() if item is not None and key != "@type"}
        for key in members:
            if key not in known:
                self.warn(f"{quote(key)} is ignored in {what}, which may have {', '.join(known)}")
        return {key: item for key, item in members.items() if key in known}


def camel_case(key: str) -> str:
    return re.sub("_([a-z])", lambda match: match[1].upper(), key)


def plain_json(config: Any) -> Any:
    """A copy that holds only JSON's types, within the limits. YAML can also give dates, and numbers as keys."""
    check_value(config, "the mapping")
    try:
        return from_json(to_json(config))
    except ValueError as error:
        raise InvalidError(f"the mapping is not JSON: {error}") from None


def read_list(members: dict[str, Any], key: str) -> list[Any]:
    if not isinstance(items := members.get(key, []), list):
        raise InvalidError(f"{key} must be a list, not {quote(items)}")
    return items


def read_reference(text: Any, what: str) -> Reference:
    if not isinstance(text, str) or not (reference := parse_reference(text)).name:
        raise InvalidError(f'{what} must name a variable, as in "$order.id$", not {quote(text)}')
    return reference


def read_literal(node: Any) -> Any:
    if isinstance(node, dict) and [camel_case(key) for key in node] in _UNSUPPORTED_LITERALS:
        raise UnsupportedError(f"the literal {quote(node)} holds protocol buffers; write it as a jsonValue")
    if _expression_in(node) is not None:
        raise InvalidError("a lambda can only be the whole parameter of FOR_EACH, FILTER or FILTER_ELEMENTS")
    value = unwrap(node)
    check_value(value, "a literal")
    return value


def lambda_body(parameter: Any) -> Any:
    """The expression that a parameter holds as its literal, or None when the parameter is no lambda."""
    if _member(parameter, "transformationFunctions"):
        return None
    return _expression_in(_member(_member(parameter, "initialValue"), "literalValue"))


def _expression_in(literal: Any) -> Any:
    proto = _member(literal, "protoValue")
    is_typed = str(_member(proto, "@type")).endswith(".TransformExpression")
    return proto if is_typed or _member(proto, "initialValue") is not None else None


def _member(node: Any, name: str) -> Any:
    members = node.items() if isinstance(node, dict) else ()
    return next((item for key, item in members if camel_case(key) == name), None)


def read_type(field: dict[str, Any]) -> DataType | None:
    name = field.get("fieldType", "DATA_TYPE_UNSPECIFIED")
    if name == "DATA_TYPE_UNSPECIFIED":
        return None
    if name in list(DataType):
        return DataType(name)
    if isinstance(name, str) and name.startswith(_UNSUPPORTED_TYPES):
        raise UnsupportedError(f"the fieldType {quote(name)} is not offered; use JSON_VALUE or STRING_VALUE")
    raise InvalidError(f"{quote(name)} is not a fieldType; use one of {', '.join(DataType)}")


def is_optional(field: dict[str, Any]) -> bool:
    cardinality = field.get("cardinality", "UNSPECIFIED")
    if cardinality not in ("OPTIONAL", "UNSPECIFIED"):
        raise InvalidError(f"{quote(cardinality)} is not a cardinality; use OPTIONAL or leave it out")
    return bool(cardinality == "OPTIONAL")
