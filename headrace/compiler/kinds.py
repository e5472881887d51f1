"""What the compiler knows about a kind of task. The kinds themselves are in `activities.tasks`."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_camel

from headrace.expressions.durations import FromMilliseconds, within_limit
from headrace.expressions.values import DataType
from headrace.plan import Need, Style

PAUSE_OUTPUTS = {"suspensionId": DataType.STRING, "suspensionResult": DataType.STRING, "isApproved": DataType.BOOLEAN}


class Parameters(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_unset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key: value for key, value in given.items() if value is not None and value != ""}


class Expiration(Parameters):
    expire_after_ms: Annotated[FromMilliseconds, AfterValidator(within_limit)] = 0
    remind_after_ms: FromMilliseconds = 0
    lift_when_expired: bool = False


class TaskKind(Parameters):
    """A kind of task. Its fields are the task's parameters, and each has a default.

    The compiler builds an instance from the parameters that hold no reference; an activity builds one from all.
    """

    names: ClassVar[tuple[str, ...]]
    title: ClassVar[str]
    style: ClassVar[Style]
    outputs: ClassVar[Mapping[str, DataType]] = {}
    pauses: ClassVar[bool] = False
    # These two hold field names. References in a verbatim field are left for the task to read.
    required: ClassVar[list[str]] = []
    verbatim: ClassVar[list[str]] = []

    spellings: ClassVar[dict[str, str]] = {}  # Further keys for fields.

    def reads(self) -> Iterable[str] | None:
        """The variables that it reads besides those in `$name$` references; None when it may read any."""
        return ()

    def writes(self) -> Iterable[str]:
        """The variables that it is known to write besides its outputs."""
        return ()

    def needs(self) -> Iterable[Need]:
        return ()

    def warnings(self) -> Iterable[str]:
        return ()

    def waits_for(self) -> Need | None:
        """The sub-integration that it calls synchronously."""
        return None

    @classmethod
    def key(cls, field: str) -> str:
        """A field's key in documents."""
        return cls.model_fields[field].alias or field


Kinds = Mapping[str, type[TaskKind]]
