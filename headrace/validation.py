"""Reads data into a model, with our own kind of error."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from headrace.compiler.findings import explain, field_path
from headrace.errors import InvalidError

M = TypeVar("M", bound=BaseModel)


def read_model(model: type[M], data: Any, prefix: str = "") -> M:
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        faults = [f"{prefix}{field_path(error['loc'])}: {explain(error)}" for error in failure.errors()[:20]]
        raise InvalidError("; ".join(faults)) from None
