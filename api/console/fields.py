"""Variables as the fields of a form, and back."""

from dataclasses import dataclass
from typing import Any

from starlette.datastructures import FormData

from api.console.formats import pretty
from headrace.errors import InvalidError
from headrace.expressions.values import DataType, Variables, read_given_json
from headrace.plan import Variable

_LONGEST_HINT = 400


@dataclass(frozen=True)
class Field:
    name: str
    variable: Variable
    masked: bool
    text: str  # What was typed.
    hint: str  # What applies when it is left empty.

    @property
    def key(self) -> str:
        return f"value:{self.name}"

    @property
    def type(self) -> str:
        return self.variable.type.name.lower().replace("_", " ")

    @property
    def is_json(self) -> bool:
        return self.variable.type is DataType.JSON or self.variable.type.element is not None

    def value(self) -> Any:
        """Text that does not fit its type is left for the API to refuse, in its own words."""
        if self.variable.type is DataType.STRING:
            return self.text
        try:
            return read_given_json(self.text)
        except ValueError as error:
            if self.is_json:
                raise InvalidError(f"{self.name} is not valid JSON: {error}") from None
            return self.text


def field_for(name: str, variable: Variable, form: FormData, masked: bool = False, shows_default: bool = True) -> Field:
    masked = masked or variable.masked
    hint = "" if variable.default is None else "masked" if masked else pretty(variable.default)
    text = str(form.get(f"value:{name}", "")).replace("\r\n", "\n")
    return Field(name, variable, masked, text, hint[:_LONGEST_HINT] if shows_default else "")


def values_of(fields: list[Field]) -> Variables:
    return {field.name: field.value() for field in fields if field.text}
