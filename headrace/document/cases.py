"""Google's test cases: inputs, mocks and assertions for one trigger."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from headrace.document.model import IntegrationParameter, Part, Text, TriggerConfig, Value
from headrace.expressions.values import Variables

MockStrategy = Literal[
    "MOCK_STRATEGY_UNSPECIFIED",
    "NO_MOCK_STRATEGY",
    "SPECIFIC_MOCK_STRATEGY",
    "FAILURE_MOCK_STRATEGY",
    "SKIP_MOCK_STRATEGY",
]
AssertionStrategy = Literal[
    "ASSERTION_STRATEGY_UNSPECIFIED",
    "ASSERT_SUCCESSFUL_EXECUTION",
    "ASSERT_FAILED_EXECUTION",
    "ASSERT_NO_EXECUTION",
    "ASSERT_EQUALS",
    "ASSERT_NOT_EQUALS",
    "ASSERT_CONTAINS",
    "ASSERT_CONDITION",
]


class Parameter(Part):
    google_only: ClassVar = ("masked",)

    key: Text = ""
    value: Value = None


class Mock(Part):
    mock_strategy: MockStrategy = "NO_MOCK_STRATEGY"
    parameters: list[Parameter] = []
    failed_executions: Annotated[int, Field(ge=0)] = 0  # With none, it always fails.
    error_code: Annotated[int, Field(ge=400, le=599)] = 500  # Headrace only, for conditional policies.


class Assertion(Part):
    assertion_strategy: AssertionStrategy = "ASSERTION_STRATEGY_UNSPECIFIED"
    parameter: Parameter = Field(default_factory=Parameter)
    condition: Text = ""
    retry_count: int = 0


class TaskUnderTest(Part):
    google_only: ClassVar = ("task", "taskConfig")

    task_number: Text = ""
    mock_config: Mock = Field(default_factory=Mock)
    assertions: list[Assertion] = []


class Case(Part):
    google_only: ClassVar = (
        *("name", "description", "databasePersistencePolicy", "createTime", "updateTime"),
        *("creatorEmail", "lastModifierEmail", "lockHolderEmail"),
    )

    display_name: Text = ""
    trigger_id: Text = ""
    trigger_config: TriggerConfig | None = None
    test_input_parameters: list[IntegrationParameter] = []
    test_task_configs: list[TaskUnderTest] = []

    @property
    def trigger(self) -> str:
        return self.trigger_id or (self.trigger_config.trigger_id if self.trigger_config else "")

    @property
    def inputs(self) -> Variables:
        return {item.key: item.default_value for item in self.test_input_parameters}
