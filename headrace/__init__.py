"""Headrace runs Google Cloud Application Integration flows as durable Temporal workflows.

The names exported here are the public Python API.
"""

from headrace.conditions import Condition, parse_condition
from headrace.document.model import Document
from headrace.errors import DocumentError, HeadraceError, InvalidError, Problem, TaskError

__all__ = [
    "Condition",
    "Document",
    "DocumentError",
    "HeadraceError",
    "InvalidError",
    "Problem",
    "TaskError",
    "parse_condition",
]
