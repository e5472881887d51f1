"""A compiled mapping, and how its rows run."""

from collections import abc
from dataclasses import dataclass
from typing import Any

from headrace.errors import InvalidError, Problem, TaskError, shorten
from headrace.expressions.mapping.expressions import Context, Expression
from headrace.expressions.mapping.function import structure
from headrace.expressions.mapping.sizes import checked_set
from headrace.expressions.references import Reference
from headrace.expressions.values import DataType, convert


@dataclass(frozen=True, slots=True)
class Row:
    label: str
    expression: Expression
    default: Any
    optional: bool
    input_type: DataType | None
    output: Reference
    output_type: DataType | None
    copied: str = ""  # The variable that it only copies, to an output that is optional.

    def compute(self, context: Context) -> Any:
        """The output variable's whole new value, or None when the row is skipped."""
        value = self.expression.evaluate(context, stop_at_null=self.optional or self.default is not None)
        if value is None:
            value = self.default
        if value is None:
            if self.optional or (self.copied and self.copied in context.variables):
                return None
            raise InvalidError(
                f"{self.expression.label} has no value; set it first, or give a default: ?? or defaultValue"
            )
        if self.output_type is DataType.JSON and self.input_type is not DataType.JSON:
            value = structure(value)
        elif self.output_type:
            value = convert(value, self.output_type)
        if self.output.path:
            return checked_set(structure(context.variables.get(self.output.name)), self.output.path, value)
        return value


@dataclass(frozen=True)
class Mapping:
    """The rows of one Data Mapping task.

    `reads` is None when a template may name any variable. For a literal template it holds all that stands between
    dollars, whether or not it is a variable.
    """

    rows: tuple[Row, ...]
    reads: tuple[str, ...] | None
    writes: tuple[str, ...]
    warnings: list[Problem]

    def run(self, variables: abc.Mapping[str, Any], write: abc.Callable[[str, Any], None], deadline: float) -> None:
        """Run the rows in order. `write` must make its value visible in `variables`; `deadline` is monotonic time."""
        context = Context(variables, deadline)
        for row in self.rows:
            try:
                context.check_deadline()
                if (value := row.compute(context)) is not None:
                    write(row.output.name, value)
            except (InvalidError, TaskError) as error:
                raise TaskError(shorten(f"{row.label}: {error}"), 400) from None
