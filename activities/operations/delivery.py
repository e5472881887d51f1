"""Delivers an outbox event: starts its run, resumes its failed one, or calls its recipe's action."""

from datetime import datetime

from activities.operations.botize import perform_action
from activities.services import Services
from headrace.engine.records import CANCELLED, Failure, Original, Record, State
from headrace.errors import HeadraceError, InvalidError, UnavailableError, shorten
from headrace.masking import masked
from headrace.operations.outbox import Cargo, Event, NewEvent, failure_key
from headrace.plan import Mode
from headrace.temporal.executions import derive_id


async def keep_failed_run(services: Services, record: Record, original: Original) -> None:
    shown = masked(record, await services.versions.plan(record.plan))
    cargo = Cargo(failed_run=original.model_copy(update={"mode": Mode.ASYNC}), progress=record.progress)
    new = NewEvent(failure_key(record.execution_id), record.integration, cargo, record.trigger_id, shown=shown.inputs)
    await services.operations.outbox.add_failed(new, shown.error or CANCELLED)


async def attend(services: Services, event_id: int) -> datetime | None:
    while isinstance(found := await services.operations.outbox.begin_attempt(event_id), Event):
        await attempt(services, found)
    return found


async def attempt(services: Services, event: Event) -> Failure | None:
    """Make one attempt at an event that has been marked as running, and record it."""
    outbox = services.operations.outbox
    try:
        cargo = await outbox.cargo(event["id"])
        if cargo.failed_run:
            return await _resume(services, event, cargo, cargo.failed_run)
        if cargo.for_action:
            await perform_action(services, event["recipe"], cargo.inputs, event["key"])
        else:
            await _start(services, event, cargo)
    except UnavailableError:
        raise  # Our own store or Temporal is away, which costs the event no retry.
    except HeadraceError as error:
        failure = Failure(message=shorten(error.message), code=error.code)
        # A wrong input, or a version that does not fit, is the same at each attempt.
        await outbox.end_attempt(event, failure, for_good=isinstance(error, InvalidError))
        return failure
    await outbox.end_attempt(event, None)
    return None


async def _start(services: Services, event: Event, cargo: Cargo) -> None:
    published = await services.versions.published(event["integration"])
    trigger = published.plan.find_trigger(event["trigger"])
    start = services.executions.prepare(
        published, trigger, published.plan.accept(trigger, cargo.inputs, cargo.from_text), Mode.ASYNC
    )
    start.execution_id = event["execution_id"]
    await services.executions.start(start)


async def _resume(services: Services, event: Event, cargo: Cargo, original: Original) -> Failure | None:
    outbox, executions = services.operations.outbox, services.executions
    execution_id = derive_id(event["key"], str(event["attempt_count"]))
    if not await executions.is_retained(execution_id):  # After a crash it has been started, whatever is published now.
        published = await services.versions.published(event["integration"])
        start = executions.prepare_replay(published, original, cargo.progress, "revived from the outbox")
        start.execution_id, start.is_from_outbox = execution_id, True
        await executions.start(start)
    await outbox.note_execution(event["id"], execution_id)
    record = await executions.result(execution_id)
    failure = masked(record, await services.versions.plan(record.plan)).error
    cargo.progress = record.progress or cargo.progress
    await outbox.end_attempt(event, failure, for_good=record.state is State.CANCELLED, cargo=cargo)
    return failure
