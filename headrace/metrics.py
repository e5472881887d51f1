"""What `/metrics` reports. Each process counts its own work."""

import logging

from prometheus_client import Counter, Histogram

from headrace.engine.records import Record

logger = logging.getLogger("headrace.executions")

STARTED = Counter("headrace_events", "Events that started a run", ["integration"])
REFUSED = Counter("headrace_refusals", "Callers who were told to come back later", ["reason"])
ENDED = Counter("headrace_executions", "Executions that ended", ["integration", "state"])
DURATION = Histogram(
    "headrace_execution_seconds",
    "From an execution's start to its end",
    ["integration"],
    buckets=(0.05, 0.25, 1, 5, 30, 120, 600, 3600, 86400),
)
ATTEMPTS = Counter("headrace_task_attempts", "Attempts at tasks", ["kind", "result"])
REQUESTS = Histogram("headrace_request_seconds", "HTTP requests", ["method", "route", "status"])


def report_end(record: Record) -> None:
    ENDED.labels(record.integration, record.state).inc()
    DURATION.labels(record.integration).observe((record.update_time - record.create_time).total_seconds())
    # Without the error's text, which can quote masked variables.
    where = f" at task {record.error.task}" if record.error and record.error.task else ""
    logger.info("%s %s%s", record.integration, record.state, where, extra={"execution_id": record.execution_id})
