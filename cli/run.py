"""`headrace run`: one execution, on a Temporal that lives only as long as it."""

import asyncio
import logging
import sys
import tempfile
import uuid
from contextlib import AsyncExitStack
from pathlib import Path

from pydantic_core import to_json

from cli.documents import Batch, assignments, find_files, load_for_publishing, report
from cli.progress import Progress
from cli.signals import until_signalled
from cli.wiring import Parts, configure_logging, listen, open_parts, working
from headrace.document.enums import TriggerType
from headrace.engine.records import Record, State
from headrace.errors import InvalidError, suggest
from headrace.plan import Mode, Plan, Trigger
from headrace.settings import Settings
from headrace.values import DataType, Variables, parse_json


async def run_once(
    settings: Settings, paths: list[str], inputs: list[str], config: list[str], wanted: str | None, asynchronous: bool
) -> bool:
    configure_logging(logging.WARNING)
    batch = load_for_publishing(list(find_files(paths)), config)
    if not batch.loaded:
        raise InvalidError(f"there is no integration in {', '.join(paths)}")
    plan = batch.loaded[0].compiled.plan
    trigger = _choose_trigger(plan, wanted)
    given = _read_inputs(plan, trigger, inputs)
    mode = (
        Mode.SYNC if trigger.type in (TriggerType.API, TriggerType.PRIVATE_TRIGGER) and not asynchronous else Mode.ASYNC
    )
    with until_signalled(), tempfile.TemporaryDirectory(prefix="headrace-") as folder:
        async with AsyncExitStack() as stack:
            parts = await _start_parts(stack, _for_one_run(settings, Path(folder)), batch)
            start = parts.executions.prepare(await parts.versions.published(plan.integration), trigger, given, mode)
            await parts.executions.start(start)
            record = await _follow(parts, start.execution_id)
            print(to_json(record.outputs, indent=2, inf_nan_mode="strings").decode(), flush=True)
            _explain_policy(plan, record)
            return record.state is State.SUCCEEDED
    return False


def _for_one_run(settings: Settings, folder: Path) -> Settings:
    """Nothing is shared with a server, and nothing is left behind but mail."""
    changes = {"data_dir": folder, "port": 0, "public_url": None, "task_queue": f"headrace-run-{uuid.uuid4().hex[:12]}"}
    return settings.model_copy(update={**changes, "mail_dir": settings.mail_dir or settings.data_dir / "mail"})


async def _start_parts(stack: AsyncExitStack, settings: Settings, batch: Batch) -> Parts:
    listener = stack.enter_context(listen(settings))
    parts = await stack.enter_async_context(open_parts(settings, durable=False))
    await stack.enter_async_context(working(parts))
    for item in batch.loaded:
        await parts.publisher.apply(item.source, item.compiled)
    for item in batch.loaded:
        report(item.path, await parts.publisher.warnings(item.compiled))
    if any(flow.can_pause for item in batch.loaded for flow in item.compiled.plan.flows.values()):
        from cli.http_server import serving  # Only decisions need the API, and it takes a while to load.

        await stack.enter_async_context(serving(parts, listener))
    return parts


def _choose_trigger(plan: Plan, wanted: str | None) -> Trigger:
    """Any trigger can be named. Otherwise the API triggers come first, and of them those that no task calls."""
    called = {need.trigger for need in plan.needs}
    api = [trigger for trigger in plan.triggers.values() if trigger.type is TriggerType.API]
    entrances = [trigger for trigger in api if trigger.id not in called] or api
    if not wanted and len(entrances) == 1:
        return entrances[0]
    public = [kind for kind in TriggerType if wanted or kind is not TriggerType.PRIVATE_TRIGGER]
    try:
        return plan.find_trigger(wanted, public)
    except InvalidError as error:
        raise InvalidError(f"{error} with --trigger") from None


def _read_inputs(plan: Plan, trigger: Trigger, texts: list[str]) -> Variables:
    given = {}
    for name, text in assignments(texts, "--input").items():
        if name not in trigger.inputs:
            raise InvalidError(f"{trigger.id} takes no input {name}; {suggest(name, trigger.inputs)}")
        try:
            given[name] = text if plan.types[name] is DataType.STRING else parse_json(text)
        except InvalidError as error:
            raise InvalidError(f"input {name}: {error}") from None
    return plan.accept(trigger, given)


async def _follow(parts: Parts, execution_id: str) -> Record:
    """Show an execution's progress until it ends, and then that of those which it started and did not wait for."""
    progress = Progress(parts.links)
    result = asyncio.create_task(parts.executions.result(execution_id))
    try:
        while not (await asyncio.wait([result], timeout=0.4))[0]:
            progress.show(await parts.executions.get(execution_id))
    finally:
        result.cancel()
    progress.show(record := result.result())
    await _follow_children(parts, record)
    return record


async def _follow_children(parts: Parts, record: Record) -> None:
    for child in record.sub_executions:
        found = await parts.executions.get(child.id)
        await (_follow_children(parts, found) if found.state.final and child.awaited else _follow(parts, child.id))


def _explain_policy(plan: Plan, record: Record) -> None:
    node = plan.tasks.get(record.error.task) if record.error else None
    if node and record.mode is Mode.SYNC and {policy.mode for policy in node.policies} == {Mode.ASYNC}:
        print(f"The failurePolicy of {node} is for asynchronous runs; --async applies it.", file=sys.stderr)
