"""Tasks that call sub-integrations, and replays."""

from tests.support.documents import task, var
from tests.support.server import Execution

N = var("n", "INT", "IN_OUT")
ITEMS = [var("items", "INT_ARRAY", "IN"), var("n", "INT"), var("out", "INT_ARRAY", "OUT")]
FROM_FAILURE = {"replayMode": "REPLAY_MODE_POINT_OF_FAILURE"}


def call(name, then=(), trigger="api_trigger/main", fields=None, **parameters):
    given = {
        "workflowName": name,
        "triggerId": trigger,
        "requestParamsMap": {"n": "n"},
        "responseParamsMap": {"n": "n"},
    }
    return task("SubWorkflowExecutorV2Task", "call", then, given | parameters, **(fields or {}))


def for_each(name="", trigger="private_trigger/each", **parameters):
    given = {"workflowName": name, "triggerId": trigger, "listToIterate": "$items$", "iterationElementMapping": "n"}
    return task(
        "SubWorkflowForEachLoopV2Task", "loop", (), {**given, "aggregatorParameterMapping": {"n": "out"}, **parameters}
    )


def parallel(name="", trigger="private_trigger/each", **parameters):
    given = {"workflowName": name, "triggerId": trigger, "listToScatter": "$items$", "subworkflowInput": "n"}
    return task(
        "SubWorkflowScatterGatherTask", "loop", (), {**given, "responseAggregatorMap": {"n": "out"}, **parameters}
    )


def replay(run, **body):
    return Execution(run.server, run.server.ok("POST", f"{run.path}:replay", body)["executionId"])
