"""`:execute`, `:schedule` and `:test`, in v1 and v2."""

import asyncio
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Body, Query
from pydantic import AwareDatetime, Field

from api.access import Role, allow
from api.backend import Backend, UsesBackend, deadline_in
from api.errors import failure_reply
from api.google.logs import typed
from api.google.names import ANY, google_router
from api.google.versions import source_from, source_of
from api.wire import Json, Payload, ServerTimeout
from headrace.document.source import Source, check_name
from headrace.engine.records import Record, Start
from headrace.errors import ConflictError, InvalidError, NotFoundError
from headrace.expressions.typed import unwrap
from headrace.expressions.values import Variables
from headrace.plan import Mode, Published, any_trigger

router = google_router("Firing")
router_v2 = google_router("Firing", "v2")

Inputs = Annotated[dict[str, Any] | None, Body(examples=[{}])]
TriggerId = Annotated[str, Query(alias="triggerId")]
RequestId = Annotated[str, Query(alias="requestId")]

_LATEST_START = datetime(2200, 1, 1, tzinfo=UTC)


class Fire(Payload):
    trigger_id: str = ""
    input_parameters: dict[str, Any] | None = None
    """Typed values, such as `{"n": {"intValue": "5"}}`."""
    request_id: str = ""
    """A repeated id starts no second run."""


class Execute(Fire):
    do_not_propagate_error: bool = False


class Schedule(Fire):
    schedule_time: AwareDatetime | None = None
    user_generated_execution_id: Annotated[str, Field(pattern=r"^([A-Za-z0-9][A-Za-z0-9-]{0,35})?$")] = ""


class Test(Fire):
    integration_version: dict[str, Any] | None = None
    config_parameters: dict[str, Any] | None = None
    async_execution: bool = False


def plain(parameters: dict[str, Any] | None) -> Variables:
    values = {}
    for name, value in (parameters or {}).items():
        try:
            values[name] = unwrap(value)
        except InvalidError as error:
            raise InvalidError(f"input {name}: {error}") from None
    return values


async def _prepare(
    backend: Backend, name: str, trigger: str, given: Mapping[str, Any], mode: Mode, request: str
) -> list[Start]:
    """With `-` as the name, one start for each integration that has the trigger."""
    if name != ANY:
        found = [await backend.versions.published(name)]
    elif not (found := [item for item in await backend.versions.all_published() if trigger in item.plan.triggers]):
        raise NotFoundError(f"no published integration has the trigger {trigger}")
    return [backend.prepare(published, trigger, given, mode, request) for published in found]


async def _execute(backend: Backend, starts: list[Start], patience: float | None) -> Record:
    """The first record that holds a failure, or else the first."""
    for start in starts:
        start.deadline = deadline_in(patience)
    records = await asyncio.gather(*map(backend.executions.execute, starts))
    return next((record for record in records if record.error), records[0])


async def _schedule(backend: Backend, starts: list[Start], time: datetime | None) -> list[str]:
    if time and time > _LATEST_START:
        raise InvalidError(f"scheduleTime is after the limit of {_LATEST_START:%Y-%m-%d}")
    for start in starts:
        start.start_at = time if time and time > datetime.now(UTC) else None
        await backend.executions.start(start)
    return [start.execution_id for start in starts]


async def _answer(backend: Backend, record: Record) -> dict[str, Any]:
    outputs = dict(record.outputs)
    if record.error:
        outputs["PostWithTriggerIdExecutionException"] = record.error.message
    parameters = typed(outputs, await backend.versions.plan(record.plan))
    answer = {"executionId": record.execution_id, "outputParameters": outputs, "parameters": parameters}
    return answer | ({"executionFailed": True} if record.error else {})


@router.post("/integrations/{name}:execute")
@allow(Role.INVOKER)
async def execute(backend: UsesBackend, name: str, body: Execute | None = None, patience: ServerTimeout = None) -> Json:
    """Run synchronously, to the end or the first pause."""
    body = body or Execute()
    starts = await _prepare(backend, name, body.trigger_id, plain(body.input_parameters), Mode.SYNC, body.request_id)
    record = await _execute(backend, starts, patience)
    if record.error and not body.do_not_propagate_error:
        return failure_reply(record)
    return Json(await _answer(backend, record))


@router.post("/integrations/{name}:schedule")
@allow(Role.INVOKER)
async def schedule(backend: UsesBackend, name: str, body: Schedule | None = None) -> Json:
    """Run asynchronously, now or at `scheduleTime`."""
    body = body or Schedule()
    starts = await _prepare(backend, name, body.trigger_id, plain(body.input_parameters), Mode.ASYNC, body.request_id)
    if chosen := body.user_generated_execution_id:
        if len(starts) > 1:
            raise InvalidError(
                "userGeneratedExecutionId names one execution, but several integrations have the trigger"
            )
        starts[0].execution_id = chosen
    identifiers = await _schedule(backend, starts, body.schedule_time)
    # The same id for the same integration is a repeated request. For another, the event would be dropped unseen.
    if chosen and (owner := await backend.executions.integration_of(chosen)) != starts[0].flow.integration:
        raise ConflictError(f"the execution id {chosen} is taken by {owner}")
    return Json({"executionInfoIds": identifiers})


@router.post("/integrations/{name}:executeEvent")
@allow(Role.INVOKER)
async def execute_event(backend: UsesBackend, name: str, inputs: Inputs = None, trigger: TriggerId = "") -> Json:
    starts = await _prepare(backend, name, trigger, inputs or {}, Mode.ASYNC, "")
    return Json({"executionId": (await _schedule(backend, starts, None))[0]})


async def _test(backend: Backend, name: str, source: Source, origin: tuple[str, int], body: Test) -> Json:
    plan = (await backend.publisher.compile(check_name(name), source, body.config_parameters)).plan
    trigger = plan.find_trigger(body.trigger_id, any_trigger)
    inputs, mode = plan.accept(trigger, plain(body.input_parameters)), Mode.ASYNC if body.async_execution else Mode.SYNC
    await backend.versions.keep_plan(plan)
    start = backend.executions.prepare(Published(*origin, plan), trigger, inputs, mode)
    start.is_test = True
    if body.async_execution:
        return Json({"executionId": (await _schedule(backend, [start], None))[0]})
    answer = await _answer(backend, await _execute(backend, [start], None))
    return Json({key: value for key, value in answer.items() if key != "outputParameters"})


@router.post("/integrations/{name}:test")
async def test_inline(backend: UsesBackend, name: str, body: Test) -> Json:
    """Run a document without storing it. Its tasks have their real effects."""
    if body.integration_version is None:
        raise InvalidError("integrationVersion is required")
    return await _test(backend, name, await source_from(body.integration_version), ("", 0), body)


@router.post("/integrations/{name}/versions/{version_id}:test")
async def test_version(backend: UsesBackend, name: str, version_id: str, body: Test | None = None) -> Json:
    """Run a version, published or not. Its tasks have their real effects."""
    version = await backend.versions.get(name, version_id)
    return await _test(backend, name, await source_of(version), (version.id, version.number), body or Test())


@router_v2.post("/integrations/{name}:execute")
@allow(Role.INVOKER)
async def execute_v2(
    backend: UsesBackend,
    name: str,
    inputs: Inputs = None,
    trigger: TriggerId = "",
    request_id: RequestId = "",
    patience: ServerTimeout = None,
) -> Json:
    """Plain JSON in, and plain JSON out. The header `X-Execution-Id` names the execution."""
    start = backend.prepare(await backend.versions.published(name), trigger, inputs or {}, Mode.SYNC, request_id)
    record = await _execute(backend, [start], patience)
    return (
        failure_reply(record) if record.error else Json(record.outputs, headers={"X-Execution-Id": record.execution_id})
    )


@router_v2.post("/integrations/{name}:schedule")
@allow(Role.INVOKER)
async def schedule_v2(
    backend: UsesBackend,
    name: str,
    inputs: Inputs = None,
    trigger: TriggerId = "",
    request_id: RequestId = "",
    time: Annotated[AwareDatetime | None, Query(alias="scheduleTime")] = None,
) -> Json:
    starts = await _prepare(backend, name, trigger, inputs or {}, Mode.ASYNC, request_id)
    return Json({"executionInfoIds": await _schedule(backend, starts, time)})
