"""How a kind of task declares its parameters and outputs: as fields with a type and a docstring."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, WithJsonSchema, model_validator
from pydantic.alias_generators import to_camel

from headrace.expressions.durations import FromMilliseconds, Seconds, within_limit

T = TypeVar("T")


class Mark(Enum):
    REQUIRED = auto()
    VERBATIM = auto()


@dataclass(frozen=True)
class TypeName:
    """What the docs and forms call a type, where Python's name for it would mislead."""

    text: str


@dataclass(frozen=True)
class OnlyWith:
    """Marks a parameter that has an effect only while another has one of these values."""

    field: str
    values: tuple[str, ...]


# A required field has a default too, since the compiler checks a task before its references have values.
Required = Annotated[T, Mark.REQUIRED]
# References in a verbatim field are left for the task to read.
Verbatim = Annotated[T, Mark.VERBATIM]

ANY_JSON = WithJsonSchema({"type": ["object", "array", "string", "number", "boolean"]})
Json = Annotated[Any, ANY_JSON, TypeName("JSON")]
Duration = Annotated[Seconds, TypeName("duration, or seconds")]
Milliseconds = Annotated[FromMilliseconds, TypeName("duration, or milliseconds")]


class Declaration(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, use_attribute_docstrings=True, defer_build=True)

    @classmethod
    def key(cls, field: str) -> str:
        """A field's key in documents."""
        return cls.model_fields[field].alias or field


class Parameters(Declaration):
    """A task's parameters, or an object among them."""

    model_config = ConfigDict(validate_by_name=True, coerce_numbers_to_str=True)

    # Any other key that is no field gets a warning. `headrace.spelling` reads these, from each base class too.
    google_only: ClassVar[tuple[str, ...]] = ()
    unsupported: ClassVar[dict[str, str]] = {}

    @model_validator(mode="before")
    @classmethod
    def _drop_unset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key: value for key, value in given.items() if value is not None and value != ""}


class TaskOutputs(Declaration):
    """A task's outputs. A field's type is that of the variable which gets it, unless the document declares another."""


class Expiration(Parameters):
    expire_after_ms: Annotated[Milliseconds, AfterValidator(within_limit)] = 0
    """How long a decision may take, 31 days by default. It is then rejected."""
    remind_after_ms: Milliseconds = 0
    """Repeats the mail at this interval."""
    lift_when_expired: bool = False
    """Whether it is approved, and not rejected, when it expires."""


class PauseOutputs(TaskOutputs):
    suspension_id: str
    """The suspension's id. It is set as the run pauses, so a synchronous caller can receive it."""
    suspension_result: str
    """The text that was given with the decision, or else `Resolved`, `Rejected` or `Expired`."""
    is_approved: bool
    """False only after a rejection."""
