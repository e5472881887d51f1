"""The list of executions, and one execution as it runs."""

from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import Form, Request, Response

from api import admin
from api.access import Role, Who, holds, like
from api.backend import UsesBackend
from api.console.formats import pretty, url
from api.console.outlines import drawing_of
from api.console.pages import answer_of, back, console_router, download, go, page
from api.console.progress import arrows_taken, marks_of
from api.console.timeline import Timeline
from api.google import executions
from api.google.names import ANY
from headrace.engine.records import State
from headrace.errors import NotFoundError
from headrace.expressions.filters import Comparison, Filter
from headrace.operations.outbox import left_by
from headrace.security.masking import masks

router = console_router("/console/executions")

_PAGE = 50
_MOST_ROWS = 500
_STATES = (State.PROCESSING, State.SUSPENDED, State.PENDING, State.SUCCEEDED, State.FAILED, State.CANCELLED)


@router.get("")
async def list_executions(
    request: Request, backend: UsesBackend, integration: str = "", state: State | None = None, token: str = ""
) -> Response:
    wanted = {"integration": integration, "state": state}
    conditions = Filter(tuple(Comparison(field, "=", value) for field, value in wanted.items() if value))
    rows, following = await backend.search.summaries(conditions, _PAGE, token)
    return await page(
        request,
        "executions.html",
        rows=rows,
        name=integration,
        published=await backend.versions.find_published(integration) if integration else None,
        state=state,
        states=_STATES,
        first=url("executions", **wanted) if token else "",
        more=url("executions", **wanted, token=following) if following else "",
    )


@router.get("/{execution_id}")
@like(admin.get_record)
async def show(request: Request, backend: UsesBackend, caller: Who, execution_id: str) -> Response:
    """Any key may read a run. Its conditions are part of the flow's definition, which takes a viewer."""
    whole, is_viewer = await backend.executions.get(execution_id), holds(caller, Role.VIEWER)
    record = await backend.fit_to_show(whole)
    drawing, timeline, settings = await drawing_of(backend, record, is_viewer), Timeline(record), backend.settings
    in_outbox = is_viewer and record.state is State.FAILED
    in_temporal = f"namespaces/{quote(settings.temporal_namespace, '')}/workflows/{quote(execution_id, '')}"
    return await page(
        request,
        "execution.html",
        record=record,
        drawing=drawing,
        timeline=timeline,
        marks=marks_of(record, drawing),
        taken=arrows_taken(whole, await backend.versions.plan(record.plan), drawing),
        most_rows=_MOST_ROWS,
        can_resume=whole.progress is not None,
        events=await backend.operations.outbox.page(left_by(record.integration, execution_id), 0, 1)
        if in_outbox
        else [],
        temporal=f"{settings.temporal_ui}/{in_temporal}" if settings.temporal_ui else "",
    )


@router.get("/{execution_id}/download")
@like(admin.get_record)
async def download_record(backend: UsesBackend, execution_id: str) -> Response:
    return download(f"{execution_id}.json", pretty(await answer_of(admin.get_record(backend, execution_id))))


@router.get("/{execution_id}/value")
@like(admin.get_record)
async def download_value(
    backend: UsesBackend, execution_id: str, name: str, of: Literal["inputs", "outputs"] | int
) -> Response:
    """`of` may be the index of an entry in the log."""
    record = await backend.log_of(execution_id)
    if of == "inputs":  # The log shortens the largest, but the run's start has them whole.
        inputs = (await backend.executions.start_of(execution_id)).inputs
        values = inputs | masks(inputs, await backend.versions.plan(record.plan))
    elif of == "outputs":
        values = record.outputs
    else:
        values = record.entries[of].writes if 0 <= of < len(record.entries) else {}
    if name not in values:
        raise NotFoundError(f"execution {execution_id} has no such value")
    return download(f"{name}.{'txt' if isinstance(values[name], str) else 'json'}", pretty(values[name]))


@router.post("/{execution_id}/cancel")
@like(executions.cancel)
async def cancel(request: Request, backend: UsesBackend, caller: Who, execution_id: str) -> Response:
    reason = executions.Cancel(cancel_reason=f"by {caller.name}, in the console")
    await executions.cancel(backend, ANY, execution_id, reason)
    return back(request, "It was asked to stop. What it has done is compensated first.")


@router.post("/{execution_id}/replay")
@like(executions.replay)
async def replay(
    request: Request, backend: UsesBackend, caller: Who, execution_id: str, resume: Annotated[bool, Form()] = False
) -> Response:
    wanted = executions.Replay(
        replay_reason=f"by {caller.name}, in the console",
        replay_mode="REPLAY_MODE_POINT_OF_FAILURE" if resume else "REPLAY_MODE_FROM_BEGINNING",
    )
    answer = await answer_of(executions.replay(backend, ANY, execution_id, wanted))
    return go(request, url("executions", answer["executionId"]))
