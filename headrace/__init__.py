"""Headrace runs Google Cloud Application Integration flows as durable Temporal workflows.

The names exported here are the public Python API.
"""

from headrace.custom import task
from headrace.errors import DocumentError, HeadraceError, InvalidError, Problem, TaskError

__all__ = ["DocumentError", "HeadraceError", "InvalidError", "Problem", "TaskError", "task"]
