"""Runs the tasks of an ordered group that are due."""

import asyncio
from datetime import UTC, datetime

from activities.services import Services
from headrace.engine.records import Failure, State
from headrace.errors import HeadraceError, UnavailableError, shorten
from headrace.operations.groups import DueTask
from headrace.operations.outbox import EventContent, NewEvent, failure_key
from headrace.plan import Mode

# Waiting takes an activity slot. Giving it up now and then lets the runs have one, however many groups wait.
_WAIT_SECONDS = 20


async def do_what_is_due(services: Services, key: str) -> datetime | None:
    ended: dict[str, str] = {}
    while isinstance(due_tasks := await services.operations.groups.advance(key, ended), list):
        states = await asyncio.gather(*(_run(services, due) for due in due_tasks))
        ended = {due.execution_id: state for due, state in zip(due_tasks, states, strict=True) if state}
        if len(ended) < len(due_tasks):
            return datetime.now(UTC)
    return due_tasks


async def _run(services: Services, due: DueTask) -> State | None:
    task, executions = due.task, services.executions
    try:
        published = await services.versions.published(task.name)
        trigger = published.plan.find_trigger(task.trigger_id)
        start = executions.prepare(
            published, trigger, published.plan.accept(trigger, task.parameters, True), Mode.ASYNC
        )
        start.execution_id = due.execution_id
        await executions.start(start)
    except UnavailableError:
        raise
    except HeadraceError as error:
        if not await executions.is_retained(due.execution_id):
            new = NewEvent(
                failure_key(due.execution_id),
                task.name,
                EventContent(inputs=task.parameters, from_text=True),
                task.trigger_id,
            )
            await services.operations.outbox.add_failed(new, Failure(message=shorten(error.message), code=error.code))
            return State.FAILED
    record = await executions.result_within(due.execution_id, _WAIT_SECONDS)
    return record.state if record else None
