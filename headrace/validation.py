"""Reads data into a model, and puts pydantic's errors into our own words."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from headrace.errors import InvalidError
from headrace.expressions.values import check_value, quote
from headrace.spelling import nearest

M = TypeVar("M", bound=BaseModel)
_FAULTS_SHOWN = 20


def explain(error: ErrorDetails) -> str:
    """One of pydantic's errors, with the text that caused it."""
    if isinstance(cause := error.get("ctx", {}).get("error"), InvalidError):
        return cause.message
    if error["type"] == "missing":
        return "it is required"
    if error["type"] in ("model_type", "model_attributes_type", "dict_type"):
        return f"{quote(error['input'])} should be an object"
    message = f"{quote(error['input'])} {error['msg'].removeprefix('Input ').removeprefix('String ')}"
    choices = re.findall(r"'([^']+)'", error["msg"]) if error["type"] in ("literal_error", "enum") else []
    meant = isinstance(error["input"], str) and nearest(error["input"], choices)
    return f"{message}; did you mean {meant}?" if meant else message


def field_path(location: Iterable[int | str]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location).lstrip(".")


def path_of_field(field: str) -> tuple[int | str, ...]:
    """The reverse of `field_path`, as far as no key holds a dot."""
    return tuple(key or int(index) for index, key in re.findall(r"\[(\d{1,9})\]|([^.\[\]]+)", field))


def list_faults(errors: Iterable[Any], prefix: str = "", whole: str = "") -> str:
    """`whole` names the place of a fault that lies in no single field."""
    return "; ".join(
        f"{prefix}{field_path(error['loc']) or whole}: {explain(error)}" for error in islice(errors, _FAULTS_SHOWN)
    )


def read_model(model: type[M], data: Any, prefix: str = "") -> M:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        raise InvalidError(list_faults(failure.errors(), prefix)) from None


def checked(model: type[M], given: dict[str, Any]) -> M:
    """Unlike `read_model`, it quotes no value, since any may be a secret."""
    check_value(given, "the body")
    try:
        return model.model_validate(given)
    except ValidationError as failure:
        faults = [f"{field_path(error['loc']) or 'the body'}: {error['msg']}" for error in failure.errors()]
        raise InvalidError("; ".join(faults).replace("Value error, ", "")) from None
