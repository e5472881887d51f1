"""Keeps masked values out of the compiler's messages, and masks out of plans."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from headrace.compiler.findings import Findings
from headrace.document.comparing import MASK
from headrace.document.model import Document
from headrace.document.withholding import LEFT_OUT
from headrace.errors import InvalidError
from headrace.expressions.values import DataType

_LEFT_OUT = "this is the mask that a download shows, and not the value; put the value back"


@contextmanager
def reading_value(value: Any, kind: DataType, is_masked: bool) -> Iterator[None]:
    # The console's comparisons, and its downloads in the first release, have the shorter mask.
    if value == LEFT_OUT or (is_masked and value == MASK):
        raise InvalidError(f"{_LEFT_OUT}, or give a config variable one when you publish")
    try:
        yield
    except InvalidError:
        if is_masked:
            raise InvalidError(f"its masked value is not of type {kind.name}, or is above a limit") from None
        raise


def check_parameters(document: Document, findings: Findings) -> None:
    for task in document.task_configs:
        for key, value in task.parameters.items():
            if value == LEFT_OUT:
                findings.error(f"task {task.task_id}", key, _LEFT_OUT)
