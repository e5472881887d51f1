"""Each kind of task declares its parameters and outputs once."""

from dataclasses import dataclass
from typing import Annotated, Any

import jsonschema_rs
import pytest
from pydantic import Field

from activities.tasks.custom import kind_of
from activities.tasks.registry import KINDS
from headrace.compiler import compile_document
from headrace.compiler.descriptions import describe
from headrace.compiler.parameters import Parameters
from headrace.compiler.schema import document_schema
from tests.support.documents import document, task


def undescribed(described):
    for item in described:
        if not (item.type and item.text):
            yield item.key
        yield from undescribed(item.members)


@pytest.mark.parametrize("name", KINDS)
def test_every_parameter_and_output_has_a_type_and_a_description(name):
    assert list(undescribed([*describe(KINDS[name]), *describe(KINDS[name].Outputs)])) == []


def test_a_field_with_no_type_or_no_description_is_noticed():
    class Inner(Parameters):
        silent: int = 0

    class Outer(Parameters):
        untyped: Any = None
        """It has a description."""
        inner: Inner | None = None
        """So has this."""

    assert list(undescribed(describe(Outer))) == ["untyped", "silent"]


def test_the_schema_has_types_descriptions_required_parameters_and_outputs():
    schema = document_schema(KINDS)
    rest = schema["$defs"]["CallRestEndpoint"]
    method = rest["properties"]["httpMethod"]
    assert (rest["required"], method["default"], method["description"]) == (["url"], "GET", "The request's method.")
    assert "PATCH" in method["anyOf"][0]["enum"]
    assert rest["x-outputs"]["responseStatus"] == {"dataType": "STRING_VALUE", "description": "Such as `200 OK`."}
    assert schema["$defs"]["DriveList"]["properties"]["pageSize"]["anyOf"][0] == {"type": "integer"}
    fits = jsonschema_rs.validator_for(schema).is_valid
    assert fits(document(task("GenericRestV2Task", "a", (), {"url": "u", "responseBody": "$reply$"})))
    assert not fits(document(task("GenericRestV2Task", "a", (), {"httpMethod": "GET"})))
    assert not fits({"taskConfigs": [{"task": "Sheets - Get", "taskId": "a"}]})


def test_google_judges_the_values_of_its_own_services():
    parameters = {"spreadsheetId": 7, "range": "A1", "majorDimension": "DIAGONALS"}
    plan = compile_document("flow", document(task("Sheets - Get", "a", (), parameters)), KINDS).plan
    given = KINDS["Sheets - Get"].model_validate(plan.bodies["a"].parameters)
    assert (given.spreadsheet_id, given.major_dimension) == (7, "DIAGONALS")


def test_a_custom_kind_describes_itself_through_its_annotations():
    @dataclass
    class Quote:
        gross_price: Annotated[float, Field(description="With tax.")]

    def quote(net_price: Annotated[float, Field(description="Without tax.")], rate: float = 0.2) -> Quote:
        """Adds tax."""

    schema = document_schema({"quote": kind_of("quote", quote)})
    kind = schema["$defs"]["Customquote"]
    assert (kind["description"], kind["properties"]["netPrice"]["description"]) == ("Adds tax.", "Without tax.")
    assert kind["x-outputs"] == {"grossPrice": {"dataType": "DOUBLE_VALUE", "description": "With tax."}}
    fits = jsonschema_rs.validator_for(schema).is_valid
    given = [{"netPrice": 1}, {"net_price": 1}, {"rate": 1}]
    assert [fits(document(task("quote", "a", (), parameters))) for parameters in given] == [True, True, False]
