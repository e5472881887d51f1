"""Runs the tasks of an ordered group that are due."""

import asyncio
from datetime import datetime

from activities.services import Services
from headrace.engine.records import Failure, State
from headrace.errors import HeadraceError, UnavailableError, shorten
from headrace.operations.groups import Turn
from headrace.operations.outbox import Cargo, NewEvent, failure_key
from headrace.plan import Mode


async def attend(services: Services, key: str) -> datetime | None:
    ended: dict[str, str] = {}
    while isinstance(turns := await services.operations.groups.advance(key, ended), list):
        states = await asyncio.gather(*(_run(services, turn) for turn in turns))
        ended = {turn.execution_id: state for turn, state in zip(turns, states, strict=True)}
    return turns


async def _run(services: Services, turn: Turn) -> State:
    task, executions = turn.task, services.executions
    try:
        published = await services.versions.published(task.name)
        trigger = published.plan.find_trigger(task.trigger_id)
        start = executions.prepare(
            published, trigger, published.plan.accept(trigger, task.parameters, True), Mode.ASYNC
        )
        start.execution_id = turn.execution_id
        await executions.start(start)
    except UnavailableError:
        raise
    except HeadraceError as error:
        if not await executions.is_retained(turn.execution_id):
            new = NewEvent(
                failure_key(turn.execution_id),
                task.name,
                Cargo(inputs=task.parameters, from_text=True),
                task.trigger_id,
            )
            await services.operations.outbox.add_failed(new, Failure(message=shorten(error.message), code=error.code))
            return State.FAILED
    return (await executions.result(turn.execution_id)).state
