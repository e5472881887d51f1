"""An execution's record in the shape of Google's v1 API."""

from typing import Any

from api.google.names import execution_name
from headrace.engine.records import Attempt, Entry, Record
from headrace.plan import Mode, Plan
from headrace.typed import wrap
from headrace.values import Variables


def typed(values: Variables, plan: Plan) -> dict[str, Any]:
    return {name: wrap(value, plan.types.get(name)) for name, value in values.items()}


def _stats(attempts: list[Attempt]) -> list[dict[str, Any]]:
    return [{"startTime": item.start} | ({"endTime": item.end} if item.end else {}) for item in attempts]


def _snapshot(entry: Entry, record: Record, plan: Plan) -> dict[str, Any]:
    params = dict(entry.writes)
    if entry.error:
        params |= entry.error.as_variables({} if entry.ancestors else plan.variables)
    if entry.lines:
        params[f"`Task_{entry.task}_log`"] = entry.lines
    metadata = {
        "task": entry.kind,
        "taskNumber": entry.task,
        "taskLabel": entry.label,
        "taskAttempt": max(entry.tries.count, 1),
        "executionAttempt": entry.execution_attempt,
        "integrationName": entry.integration or record.integration,
    }
    if entry.ancestors:
        metadata["ancestorTaskNumbers"] = [task for task, _ in entry.ancestors]
        metadata["ancestorIterationNumbers"] = [str(number) for _, number in entry.ancestors]
    details = {
        "taskNumber": entry.task,
        "taskExecutionState": entry.state,
        "taskAttemptStats": _stats(entry.tries.latest),
    }
    return {
        "checkpointTaskNumber": entry.task,
        "executionSnapshotMetadata": metadata,
        "taskExecutionDetails": [details],
        "params": typed(params, plan),
    }


def render_execution(location: str, record: Record, plan: Plan) -> dict[str, Any]:
    outputs = dict(record.outputs)
    if record.error:
        outputs["ErrorInfo"] = {"message": record.error.message, "code": record.error.code}
    queued = "SCHEDULE" if record.start_at else "POST_TO_QUEUE"
    return {
        "name": execution_name(location, record.integration, record.execution_id),
        "triggerId": record.trigger_id,
        "executionMethod": "POST" if record.mode is Mode.SYNC else queued,
        "snapshotNumber": str(record.origin.version_number),
        "createTime": record.create_time,
        "updateTime": record.update_time,
        "requestParameters": typed(record.inputs, plan),
        "responseParameters": typed(outputs, plan),
        "directSubExecutions": [
            {"name": execution_name(location, child.integration, child.id)} for child in record.sub_executions
        ],
        "executionDetails": {
            "state": record.state,
            "attemptStats": _stats(record.attempts),
            "executionSnapshots": [_snapshot(entry, record, plan) for entry in record.entries],
        },
    }
