"""Compiles variables and config variables."""

from collections.abc import Mapping
from typing import Any

from headrace.compiler.findings import Findings
from headrace.compiler.masks import reading_value
from headrace.document.enums import ParameterDataType
from headrace.document.model import Document, IntegrationParameter
from headrace.expressions.values import DataType, check_value, convert, convert_exactly, parse_json, type_of
from headrace.plan import Variable


def compile_variables(document: Document, config: Mapping[str, Any], findings: Findings) -> dict[str, Variable]:
    variables: dict[str, Variable] = {}

    def declare(declared: IntegrationParameter, field: str, value: Any) -> None:
        place, kind = f"variable {declared.key}", _data_type(declared, value)
        if not declared.key:
            findings.error("", "integrationParameters", "a variable has no key; give it one")
        elif declared.key in variables and variables[declared.key].type != kind:
            findings.error(place, "key", "it is declared twice, with different types; remove one")
        variable = variables[declared.key] = Variable(
            type=kind,
            json_schema=declared.json_schema or None,
            masked=declared.masked and document.enable_variable_masking,
        )
        with findings.at(place, field), reading_value(value, kind, declared.masked):
            is_structured = kind is DataType.JSON or kind.element
            if is_structured and isinstance(value, str) and value.lstrip().startswith(("{", "[")):
                value = parse_json(value)
            check_value(value, "the value")
            variable.default = convert(value, kind) if kind is DataType.STRING else convert_exactly(value, kind)

    for declared in document.integration_parameters:
        declare(declared, "defaultValue", declared.default_value)
    for item in document.integration_config_parameters:
        key = item.parameter.key
        # Backticks are awkward in a shell, so `CONFIG_url` may be given as CONFIG_url or url too.
        spellings = (key, key.strip("`"), key.strip("`").removeprefix("CONFIG_"))
        candidates = [*map(config.get, spellings), item.value, item.parameter.default_value]
        value = next((candidate for candidate in candidates if candidate is not None), None)
        declare(item.parameter, "value", value)
    return variables


def _data_type(declared: IntegrationParameter, value: Any) -> DataType:
    if declared.data_type is ParameterDataType.UNSPECIFIED:
        return type_of(value)
    return DataType.__members__.get(declared.data_type.name, DataType.JSON)
