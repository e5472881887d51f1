"""Shows that the upgrade tests can fail: each fault is planted in a copy of the source, and must be noticed."""

import shutil
import subprocess
import sys

import pytest

from tests.support.server import ROOT, environment

# Each is a piece of `headrace/engine/` or `workflows/`, and what takes its place wherever it stands.
FAULTS = {
    "first match follows every edge": ("fork.first_match", "False"),
    "an any-join waits for all": ("TaskExecutionStrategy.WHEN_ANY_SUCCEED", "None"),
    "a strict join forgives a false condition": ("TaskExecutionStrategy.WHEN_ALL_TASKS_AND_CONDITIONS_SUCCEED", "None"),
    "a join forgives a failure": (".BROKEN not in ", ".TAKEN in "),
    "IGNORE does not ignore": ("RetryStrategy.IGNORE", "None"),
    "FATAL lets other branches go on": ("is RetryStrategy.FATAL", "is None"),
    "a policy applies in both modes": ("policy.mode in (None, ", "policy.mode in (policy.mode, "),
    "a policy's condition is not read": ("holds(policy.condition,", 'holds("",'),
    "one retry too few": ("<= policy.max_retries", "< policy.max_retries"),
    "one restart too many": ("< policy.max_retries", "<= policy.max_retries"),
    "a task's catcher is left out": ("if node.catcher:", "if False:"),
    "compensation goes forwards": ("in reversed(", "in list("),
    "a replay repeats finished tasks": ("start.resume", "None"),
    "a loop ignores no failure": (".calls.ignore_failures", ".calls.at_once < 0"),
    "parallel passes run one by one": ("min(self.calls.at_once,", "min(1,"),
    "private passes become child workflows": ("private and bounded", "False"),
    "a loop never continues as new": ("get_current_history_length() >", "get_current_history_length() * 0 >"),
    "EXPRESS has no effect": ("node.express", "False"),
    "no reminder is sent": ("limits.REMINDERS", "0"),
    "a failed run stays out of the outbox": (".is_test", ".execution_id"),
    # A replay alone notices none of the following, since only arguments change.
    "a linear back-off stays level": ("RetryStrategy.LINEAR_BACKOFF: retry", "RetryStrategy.LINEAR_BACKOFF: 1"),
    "an activity gets no spare attempts": ("protocol.SPARE_ATTEMPTS", "0"),
    "a heartbeat may come later": ("heartbeat_timeout=", "heartbeat_timeout=2 * "),
    "a suspension lasts twice as long": ("seconds=pause.expire_after", "seconds=pause.expire_after * 2"),
    "expiry approves what it should reject": ("pause.lift_when_expired", "True"),
    "a task gets every variable": ("node.reads is None", "True"),
    "every pass gets the first element": ("calls.elements[index]", "calls.elements[0]"),
    "children outlive their parent": ("ParentClosePolicy.REQUEST_CANCEL", "ParentClosePolicy.ABANDON"),
    "the record calls a skipped task cancelled": ("TaskState.SKIPPED", "TaskState.CANCELLED"),
    "the record tells of a pause that never was": ("has_paused=", "has_paused=True or "),
    "the record loses its outputs": ("trigger.outputs", "trigger.outputs[:0]"),
}

# A workflow that merely crashes does not count: the fault would then be a slip of this file.
_FIND_ONE = """
import asyncio, os
from pathlib import Path
from tests.upgrade.kept import recordings
from tests.upgrade.traces import differences

async def main():
    for recording in reversed(recordings()):
        async for name, difference in differences(recording):
            verdict = "crash" if type(difference) is RuntimeError else "noticed"
            Path("found").write_text(f"{verdict} in {name}: {difference}")
            os._exit(0)

asyncio.run(main())
"""


def first_difference(folder, *changes):
    for package in ("headrace", "workflows"):
        shutil.copytree(ROOT / package, folder / package)
    files = [*folder.glob("headrace/engine/**/*.py"), *folder.glob("workflows/**/*.py")]
    for old, new in changes:
        holders = [path for path in files if old in path.read_text()]
        assert holders, f"the source no longer holds `{old}`; give this fault a piece that it does hold"
        for path in holders:
            path.write_text(path.read_text().replace(old, new))
    env = environment(PYTHONPATH=ROOT)  # The current folder comes before it.
    done = subprocess.run([sys.executable, "-c", _FIND_ONE], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return found.read_text() if (found := folder / "found").exists() else ""


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_noticed(tmp_path, fault):
    found = first_difference(tmp_path, FAULTS[fault])
    print(found)
    assert found.startswith("noticed"), found or "no kept history shows this fault; add a scenario"


def test_a_new_field_is_no_fault_even_in_a_renamed_message(tmp_path):
    gains = "\n    added: list[int] = []\n\n    def model_post_init(self, _):\n        self.added = [1]\n"
    changes = [(f"class {name}(Message):", f"class {name}(Message):{gains}") for name in ("Start", "Progress", "Entry")]
    assert first_difference(tmp_path, *changes, ("Finished", "Renamed")) == ""
