"""Today's workflows must be able to take over every run that an earlier release began."""

from datetime import timedelta

import pytest
from temporalio import workflow
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from headrace.security.keyring import Keyring
from headrace.temporal import protocol
from headrace.temporal.encryption import Encryption
from headrace.temporal.payloads import PayloadStore, data_converter
from tests.upgrade.kept import recordings, unpack_histories
from workflows import WORKFLOWS, keepers
from workflows.driver import Driver


async def refused(recording, folder, only=""):
    """The histories that do not replay, each with its reason."""
    histories = unpack_histories(recording, folder, only)
    assert histories

    async def each():
        for history in histories.values():
            yield history

    converter = data_converter(PayloadStore(str(folder / "payloads")), Encryption(Keyring(["unused"]), False))
    replayer = Replayer(workflows=WORKFLOWS, workflow_runner=UnsandboxedWorkflowRunner(), data_converter=converter)
    failures = (await replayer.replay_workflows(each(), raise_on_replay_failure=False)).replay_failures
    return {name: failures[item.run_id] for name, item in histories.items() if item.run_id in failures}


@pytest.mark.parametrize("recording", recordings(), ids=lambda path: path.name)
async def test_kept_histories_replay(recording, tmp_path):
    assert await refused(recording, tmp_path) == {}, "this change needs `workflow.patched`; see docs/upgrading.md"


@pytest.mark.parametrize(
    ("owner", "name", "histories"),
    [(Driver, "drive", "approval/"), (keepers, "call", "headrace:recipe/")],
)
async def test_a_new_command_fails_the_replay(monkeypatch, tmp_path, owner, name, histories):
    unchanged = getattr(owner, name)

    async def after_a_timer(*arguments):
        await workflow.sleep(timedelta(seconds=1))
        return await unchanged(*arguments)

    monkeypatch.setattr(owner, name, after_a_timer)
    failures = await refused(recordings()[-1], tmp_path, histories)
    assert {type(failure) for failure in failures.values()} == {workflow.NondeterminismError}


async def test_a_renamed_activity_fails_the_replay(monkeypatch, tmp_path):
    monkeypatch.setattr(protocol, "END_ACTIVITY", "headrace:finish")
    failures = await refused(recordings()[-1], tmp_path, "revived/")
    assert {type(failure) for failure in failures.values()} == {workflow.NondeterminismError}


def test_the_newest_recording_has_every_workflow_and_activity_of_ours(tmp_path):
    seen, renewed = set(), set()
    for history in unpack_histories(recordings()[-1], tmp_path).values():
        seen.add(kind := history.events[0].workflow_execution_started_event_attributes.workflow_type.name)
        seen.update(event.activity_task_scheduled_event_attributes.activity_type.name for event in history.events)
        if history.events[-1].HasField("workflow_execution_continued_as_new_event_attributes"):
            renewed.add(kind)
    ours = {workflow._Definition.must_from_class(item).name for item in WORKFLOWS} - {None}
    ours |= {value for name, value in vars(protocol).items() if name.endswith("_ACTIVITY")}
    assert ours - seen == set(), "add a scenario to tests/upgrade/scenarios.py, and run `make record`"
    assert renewed >= {protocol.LOOP_WORKFLOW, "headrace:group"}, "lengthen `long_histories`, and run `make record`"
