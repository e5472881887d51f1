"""Data Mapping."""

import time
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import Field, PlainValidator

from activities.tasks.base import Context, DataTask
from headrace import limits
from headrace.compiler.parameters import TypeName, Verbatim
from headrace.expressions.mapping import Mapping, compile_mapping
from headrace.expressions.values import parse_json


def _compile(config: Any) -> Mapping:
    return compile_mapping(parse_json(config) if isinstance(config, str) else config)


Rows = Annotated[Mapping, PlainValidator(_compile, json_schema_input_type=dict[str, Any]), TypeName("mapping")]


class DataMapping(DataTask):
    names = ("FieldMappingTask",)
    title = "Data Mapping"

    mapping: Verbatim[Rows] = Field(
        default_factory=lambda: compile_mapping(None), alias="FieldMappingConfigTaskParameterKey"
    )
    """The rows, under `mappedFields`."""

    def reads(self) -> Iterable[str] | None:
        return self.mapping.reads

    def writes(self) -> Iterable[str]:
        return self.mapping.writes

    def warnings(self) -> Iterable[str]:
        return [f"{problem.field}: {problem.message}" for problem in self.mapping.warnings]

    def compute(self, context: Context) -> None:
        self.mapping.run(context.variables, context.write, time.monotonic() + limits.DATA_TASK_TIME.total_seconds())
