"""Judges the assertions of a test case by what its run did."""

from dataclasses import dataclass
from typing import Any

from headrace.document.cases import Assertion
from headrace.engine.records import Failure, Record, TaskState
from headrace.errors import InvalidError
from headrace.expressions.conditions import parse_condition
from headrace.expressions.references import parse_reference
from headrace.expressions.values import Variables, adopt, quote, same, to_text
from headrace.plan import Plan


@dataclass(frozen=True)
class Observation:
    """How a task ended, and the variables right after."""

    state: TaskState
    attempts: int
    error: Failure | None
    variables: Variables


@dataclass(frozen=True)
class Verdict:
    task: str
    label: str
    assertion: Assertion
    failure: str  # Empty when it holds.


@dataclass(frozen=True)
class Trial:
    record: Record
    variables: Variables
    verdicts: list[Verdict]

    @property
    def failures(self) -> list[str]:
        """A run that fails is a pass only where the case asserts something, since otherwise it would prove nothing."""
        failed = [f"task {item.task} ({item.label}): {item.failure}" for item in self.verdicts if item.failure]
        return failed or ([self.record.error.message] if self.record.error and not self.verdicts else [])


def judge(assertion: Assertion, seen: Observation | None, plan: Plan) -> str:
    """Why an assertion does not hold, or nothing."""
    strategy = assertion.assertion_strategy
    if strategy == "ASSERT_NO_EXECUTION":
        return "it was to be left out, but it ran" if seen else ""
    if seen is None:
        return "it did not run"
    if strategy == "ASSERT_SUCCESSFUL_EXECUTION":
        return (
            ""
            if seen.state is TaskState.SUCCEEDED
            else seen.error.message
            if seen.error
            else f"it ended as {seen.state}"
        )
    if strategy == "ASSERT_FAILED_EXECUTION":
        if seen.error is None:
            return "it was to fail, but it did not"
        expected, retries = assertion.retry_count, seen.attempts - 1
        return (
            f"it was retried {retries} times, not {expected}"
            if "retry_count" in assertion.model_fields_set and retries != expected
            else ""
        )
    try:
        if strategy == "ASSERT_CONDITION":
            return (
                "" if parse_condition(assertion.condition).holds(seen.variables) else f"{assertion.condition} is false"
            )
        return _compare(assertion, seen.variables, plan)
    except InvalidError as error:
        return error.message


def _compare(assertion: Assertion, variables: Variables, plan: Plan) -> str:
    strategy, key, wanted = assertion.assertion_strategy, assertion.parameter.key, assertion.parameter.value
    reference = parse_reference(key)
    if strategy == "ASSERTION_STRATEGY_UNSPECIFIED" or reference.name not in variables:
        raise InvalidError(
            f"there is no variable {quote(key)}" if key else "the assertion has no strategy or parameter"
        )
    found = reference.read(variables)
    if strategy == "ASSERT_CONTAINS":
        return "" if _contains(found, wanted) else f"{key} is {quote(found)}, which does not contain {quote(wanted)}"
    wanted = adopt(wanted, None if reference.path else plan.types.get(reference.name))
    if same(found, wanted) == (strategy == "ASSERT_EQUALS"):
        return ""
    return (
        f"{key} is {quote(found)}, not {quote(wanted)}"
        if strategy == "ASSERT_EQUALS"
        else f"{key} should not be {quote(found)}"
    )


def _contains(whole: Any, part: Any) -> bool:
    if isinstance(whole, list):
        return any(same(item, part) for item in whole) or (
            isinstance(part, list) and all(any(same(a, b) for a in whole) for b in part)
        )
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(key in whole and same(whole[key], value) for key, value in part.items())
    return whole is not None and part is not None and to_text(part) in to_text(whole)
