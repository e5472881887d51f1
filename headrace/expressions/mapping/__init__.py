"""The Data Mapping task: rows that each compute a value with a chain of functions and put it in a variable."""

from headrace.expressions.mapping.compiler import compile_mapping
from headrace.expressions.mapping.rows import Mapping

__all__ = ["Mapping", "compile_mapping"]
