"""Warns of failure policies that can never apply."""

import re
from collections.abc import Iterator, Mapping

from headrace.compiler.findings import Findings
from headrace.compiler.modes import Arrivals, Modes
from headrace.compiler.policies import Declared, declared_policies, plain_policies
from headrace.document.enums import RetryStrategy
from headrace.document.model import FailurePolicy, TaskConfig
from headrace.errors import InvalidError
from headrace.expressions.conditions import parse_condition
from headrace.expressions.references import ERROR_INFO, EXECUTION_MODE
from headrace.plan import Mode, Plan

# What a condition can tell apart without other variables: the run's mode and the failure's code.
Failures = set[tuple[Mode, int]]

_DOES_NOTHING = (RetryStrategy.UNSPECIFIED, RetryStrategy.NONE)
_MOST_CODES = 40


def check_policies(tasks: list[TaskConfig], plan: Plan, pausing: Mapping[str, bool | None], findings: Findings) -> None:
    if with_policies := [task for task in tasks if declared_policies(task)]:
        arrivals = Modes(plan, pausing).of_tasks
        for task in with_policies:
            if arrivals[task.task_id].modes:  # That nothing leads to it is a finding of its own.
                findings.warn_of(f"task {task.task_id}", _idle(task, arrivals[task.task_id]))


def _idle(task: TaskConfig, arrivals: Arrivals) -> Iterator[tuple[str, str]]:
    declared = declared_policies(task)
    for item in plain_policies(task):
        if item not in declared and _is_missed(item.policy, declared):
            yield item.field, "this never applies, since conditionalFailurePolicies takes its place; move it there"
    codes = _codes_to_try(declared)
    possible = {(mode, code) for mode in arrivals.modes for code in codes}
    left, conditions = set(possible), set()
    applying: list[Declared] = []
    for_the_other_mode = []
    for item in declared:
        matched, condition = _matched(item, codes), item.policy.condition.strip()
        chosen = item.policy.retry_strategy is not RetryStrategy.UNSPECIFIED
        if matched == set():
            if chosen:
                message = f"this never holds for a failure, whose {ERROR_INFO} has a message and a code from 300 up"
                yield f"{item.field}.condition", f"{message}, and whose {EXECUTION_MODE} is SYNC or ASYNC"
        elif matched and not matched & possible:
            for_the_other_mode.append(item)
        elif not left & (matched or left) or (condition and condition in conditions):
            if chosen and (condition or item.policy.retry_strategy is not RetryStrategy.NONE):
                yield item.field, "this never applies, since policies before it match every failure that it would"
        else:
            applying.append(item)
            left -= matched or set()
        conditions.add(condition)
    for item in for_the_other_mode:
        if _is_missed(item.policy, applying):
            yield item.field, _wrong_mode(arrivals)


def _is_missed(policy: FailurePolicy, applying: list[Declared]) -> bool:
    """Not when it does nothing, or has a twin that applies: people set the same for both modes."""

    def effect(one: FailurePolicy) -> object:
        return one.retry_strategy, one.max_retries, one.interval_time

    return policy.retry_strategy not in _DOES_NOTHING and all(effect(policy) != effect(one.policy) for one in applying)


def _codes_to_try(declared: list[Declared]) -> list[int]:
    """One from each stretch of codes that the conditions tell apart."""
    numbers = {int(digits) for item in declared for digits in re.findall("[0-9]{1,9}", item.policy.condition)}
    return sorted({500, 300} | {code for n in numbers for code in (n - 1, n, n + 1) if code >= 300})


def _matched(item: Declared, codes: list[int]) -> Failures | None:
    """None when that depends on more than the mode and the code."""
    text = item.policy.condition
    try:
        condition = parse_condition(text)
        reads_the_message = "message" in text and ERROR_INFO in condition.reads
        if set(condition.reads) - {ERROR_INFO, EXECUTION_MODE} or reads_the_message or len(codes) > _MOST_CODES:
            return None
        return {
            (mode, code)
            for mode in ([item.mode] if item.mode else Mode)
            for code in codes
            if condition.holds({EXECUTION_MODE: mode.value, ERROR_INFO: {"message": "", "code": code}})
        }
    except InvalidError:
        return None


def _wrong_mode(arrivals: Arrivals) -> str:
    if Mode.ASYNC in arrivals.modes:
        return "this never applies, since only asynchronous runs get here; use failurePolicy"
    caller = f"task {arrivals.synchronous_caller}"
    return (
        f"this never applies, since it is for asynchronous runs and {caller} calls this flow synchronously; "
        f"use synchronousCallFailurePolicy, or give {caller} executionStrategy: WAIT, which passes on its own mode"
    )
