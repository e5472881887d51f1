"""The process's log, as text or as one JSON object a line."""

import asyncio
import json
import logging
from datetime import UTC, datetime

from temporalio import activity, workflow
from temporalio.exceptions import ApplicationError
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig, TelemetryFilter

from headrace.errors import UnavailableError
from headrace.settings import Settings


def _execution_id(record: logging.LogRecord) -> str | None:
    about_workflow = getattr(record, "temporal_workflow", {}).get("workflow_id")
    about_activity = activity.info().workflow_id if activity.in_activity() else None
    return getattr(record, "execution_id", None) or about_workflow or about_activity


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        execution = f" (execution {found})" if (found := _execution_id(record)) else ""
        return f"{self.formatTime(record, '%H:%M:%S')} {record.levelname} {record.message}{execution}"


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            "executionId": _execution_id(record),
            "exception": record.exc_info and self.formatException(record.exc_info),
        }
        return json.dumps({key: value for key, value in line.items() if value})


def _is_no_task_failure(record: logging.LogRecord) -> bool:
    """A task's failure is part of its execution's log. The SDK would print a traceback for each."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, ApplicationError | asyncio.CancelledError)


def _is_no_outage(record: logging.LogRecord) -> bool:
    """An outage of the store of large values is one trouble, and not a traceback for each step that meets it."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error and error.__cause__, UnavailableError)


def configure_logging(settings: Settings, level: int) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if settings.log_format == "json" else _Text())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("headrace").setLevel(level)
    logging.getLogger("temporalio.activity").addFilter(_is_no_task_failure)
    for name in ("temporalio.activity", "temporalio.worker._workflow"):
        logging.getLogger(name).addFilter(_is_no_outage)
    activity.logger.activity_info_on_message = workflow.logger.workflow_info_on_message = False
    # The SDK's core warns of ordinary things, such as a task that ends after its run was cancelled.
    core = LoggingConfig(TelemetryFilter("ERROR", "ERROR"), LogForwardingConfig(logging.getLogger("temporalio.core")))
    Runtime.set_default(Runtime(telemetry=TelemetryConfig(logging=core)))
