"""A setting works, or is reported."""

import pytest

from activities.tasks.registry import KINDS
from headrace import limits
from headrace.compiler import compile_document
from tests.support.documents import document, private, task, var, when

RETRY = {"retryStrategy": "FIXED_INTERVAL", "maxRetries": 2}
IGNORE = {"retryStrategy": "IGNORE"}
CODE, MODE = "$`ErrorInfo`.code$", "$`ExecutionMode`$"


def warnings(data):
    return [str(item).removeprefix("warning: ") for item in compile_document("flow", data, KINDS).warnings]


def rest(task_id="a", then=(), parameters=None, **fields):
    return task("GenericRestV2Task", task_id, then, {"url": "https://shop.test", **(parameters or {})}, **fields)


def call(task_id, trigger, then=(), **parameters):
    return task("SubWorkflowExecutorV2Task", task_id, then, {"triggerId": f"private_trigger/{trigger}", **parameters})


def nightly(*tasks, triggers=()):
    return document(*tasks) | {
        "triggerConfigs": [{"triggerId": "cron_trigger/t/0+6+*+*+*", "startTasks": "a"}, *triggers]
    }


def conditional(*pairs, default=None):
    policies = [{**policy, "condition": condition} for condition, policy in pairs]
    return {"conditionalFailurePolicies": {"failurePolicies": policies, "defaultFailurePolicy": default}}


@pytest.mark.parametrize(
    ("kind", "parameters", "field", "words"),
    [
        ("GenericRestV2Task", {"requestBdy": "x"}, "requestBdy", "did you mean requestBody?"),
        ("GenericRestV2Task", {"method": "PUT"}, "method", "did you mean httpMethod?"),
        ("GenericRestV2Task", {"throwerror": False}, "throwerror", "did you mean throwError?"),
        ("GenericRestV2Task", {"responsBody": "$n$"}, "responsBody", "did you mean responseBody?"),
        ("GenericRestV2Task", {"proxy": "x"}, "proxy", "use one of"),
        ("GenericRestV2Task", {"failurePolicy": RETRY}, "failurePolicy", "put it beside parameters"),
        ("GenericRestV2Task", {"httpMethod": "PUT", "http_method": "POST"}, "http_method", "another spelling"),
        ("GenericRestV2Task", {"requestBody": "$n$"}, "requestBody", "no effect with httpMethod GET"),
        ("GenericRestV2Task", {"authConfig": {"authConfigID": "x"}}, "authConfig.authConfigID", "authConfigId?"),
        ("GenericRestV2Task", {"httpParams": {"entries": [{"key": "a", "valeu": "b"}]}}, "[0].valeu", "mean value?"),
        ("GenericRestV2Task", {"suspensionExpiration": {"expireAfterMs": 5}}, "Expiration", "successPolicy"),
        ("EmailTask", {"Subject": {"key": "Subject", "value": {"stringVal": "x"}}}, "Subject", "a plain object"),
        ("SuspensionTask", {"suspensionExpiration": {"expireAfter": "1d"}}, ".expireAfter", "expireAfterMs?"),
        ("SuspensionTask", {"notifications": [{"emial": "a@example.com"}]}, "[0].emial", "mean email?"),
        ("GenericConnectorTask", {"config": {"connection": {"conectionName": "c"}}}, ".conectionName", "mean conn"),
        ("GenericConnectorTask", {"host": "db.test"}, "host", "not supported"),
        ("GenericConnectorTask", {"operation": "LIST_ENTITIES", "entityId": 1}, "entityId", "it is for GET_ENTITY"),
        ("SubWorkflowExecutorV2Task", {"timeInMsToSchedule": "5s"}, "timeInMsToSchedule", "it is for ASYNC"),
        ("SubWorkflowExecutorV2Task", {"executionStrategy": "async", "responseParamsMap": {"n": "n"}}, "Map", "SYNC"),
        ("CloudFunctionTask", {"authConfigNam": "x", "currency": "EUR"}, "authConfigNam", "authConfigName?"),
        ("Drive - List", {"pagesize": 5}, "pagesize", "did you mean pageSize?"),
    ],
)
def test_a_parameter_with_no_effect(kind, parameters, field, words):
    needed = {KINDS[kind].key(name): "x" for name in KINDS[kind].required}
    (found,) = warnings(document(task(kind, "a", (), needed | parameters), variables=[var("n", "INT", "IN")]))
    assert found.startswith("task a, parameters.")
    assert (found.partition(": ")[0].endswith(field), words in found) == (True, True), found


@pytest.mark.parametrize(
    ("data", "begins", "words"),
    [
        (document(rest(next="b")), "task a, next", "did you mean nextTasks?"),
        (document(rest(failurePolicy={**RETRY, "interval": "5s"})), "task a, failurePolicy.interval", "intervalTime?"),
        (document(rest("a", {"taskId": "b", "if": "$n$"}), rest("b")), "task a, nextTasks.if", "condition"),
        (document(rest(), variables=[{"key": "n", "default": 1}]), "variable n, default", "defaultValue?"),
        (document(rest(), variables=[var("n", "INT", masked=True)]), "variable n, masked", "enableVariableMasking"),
        (document(rest(), runAsServiceAccount="a@example.com"), "runAsServiceAccount", "auth profile"),
        (document(rest(), databasePersistencePolicy="DATABASE_PERSISTENCE_DISABLED"), "databaseP", "log is kept"),
        (document(rest(), rest("b"), catchers={"c": "b"}), "catcher c", "never runs"),
        (
            document(
                rest("a", ["b", when("true", "c")], nextTasksExecutionPolicy="RUN_FIRST_MATCH"), rest("b"), rest("c")
            ),
            "task a, nextTasks[0]",
            "never followed",
        ),
    ],
)
def test_a_field_with_no_effect(data, begins, words):
    (found,) = warnings(data)
    assert (found.startswith(begins), words in found) == (True, True), found


@pytest.mark.parametrize(
    ("trigger", "words"),
    [
        ({"properties": {"Trigger Name": "x"}}, "properties.Trigger Name: this is not known and is ignored; did you"),
        ({"properties": {"Scheduled Time spec": "0 6 * * *"}}, "properties.Scheduled Time spec: this is not known"),
        ({"cloudSchedulerConfig": {"cronTab": "0 6 * * *"}}, "the trigger is no schedule"),
        ({"inputVariables": {"names": ["ordr"]}}, "did you mean order?"),
        ({"alertConfig": [{"metricType": "EVENT_ERROR_RATE"}]}, "not supported"),
    ],
)
def test_a_setting_of_a_trigger_with_no_effect(trigger, words):
    (found,) = warnings(document(rest(), variables=[var("order", "JSON")], triggers=[trigger]))
    assert words in found


def test_what_the_editor_writes_and_what_is_empty_is_no_finding():
    leftovers = {
        "useSSL": False,
        "urlFetchingService": "HARPOON",
        "inputMap": [],
        "httpMethod": "$method$",
        "requestBody": "x",
        "authConfig": {"@type": "AuthConfigTaskParam"},
        "additionalHeaders": {"anything": "goes"},
        "suspensionExpiration": {"@type": "SuspensionExpiration", "expireAfterMs": 172800000},
    }
    modes = conditional((f"{MODE} = SYNC", RETRY), (f"{MODE} = SYNC", {}), (f"{MODE} = ASYNC", {}), default={})
    top = {"snapshot_number": "3", "runAsServiceAccount": "", "x-anchors": [1], "$schema": "headrace.json"}
    assert warnings(document(rest("a", (), leftovers, **modes), variables=[var("method", "STRING", "IN")], **top)) == []


def test_a_flood_of_unknown_keys_is_cut_short():
    junk = {f"key{number}": 1 for number in range(50_000)}
    assert len(warnings(document(rest("a", (), junk), **junk))) == limits.PROBLEMS_SHOWN


def idle(data):
    return [line.partition(": ")[0] for line in warnings(data) if "this never" in line]


def test_failure_policy_in_a_flow_that_is_only_called_synchronously():
    (found,) = warnings(document(call("a", "p"), rest("b", failurePolicy=RETRY), triggers=[private("p", "b")]))
    assert found.startswith("task b, failurePolicy: this never applies")
    assert "give task a executionStrategy: WAIT" in found


@pytest.mark.parametrize(
    ("outer", "inner", "unused"),
    [
        ("SYNC", "SYNC", ["failurePolicy"]),
        ("SYNC", "ASYNC", ["synchronousCallFailurePolicy"]),
        ("ASYNC", "SYNC", ["failurePolicy"]),
        ("SYNC", "WAIT", ["failurePolicy"]),
        ("WAIT", "WAIT", ["synchronousCallFailurePolicy"]),
        ("SYNC", "$`CONFIG_how`$", []),
    ],
)
def test_each_call_decides_the_mode_of_what_it_calls(outer, inner, unused):
    flow = nightly(
        call("a", "p", executionStrategy=outer),
        call("b", "q", executionStrategy=inner),
        rest("c", failurePolicy=RETRY, synchronousCallFailurePolicy=IGNORE),
        triggers=[private("p", "b"), private("q", "c")],
    )
    assert idle(flow) == [f"task c, {field}" for field in unused]


def test_policies_that_may_apply_are_no_finding():
    body = [rest("b", failurePolicy=RETRY)]
    twins = rest("b", failurePolicy=RETRY, synchronousCallFailurePolicy=RETRY)
    for flow in (
        document(rest("a"), *body, triggers=[private("for-others", "b")]),
        document(call("a", "p", "c"), call("c", "p", executionStrategy="ASYNC"), *body, triggers=[private("p", "b")]),
        document(call("a", "p"), *body, start=["a", "b"], triggers=[private("p", "b")]),
        document(call("a", "p", executionStrategy="WAIT"), *body, triggers=[private("p", "b")]),
        document(call("a", "p"), twins, triggers=[private("p", "b")]),
    ):
        assert idle(flow) == []


@pytest.mark.parametrize(
    ("wait", "unused"), [("1s", []), ("$n$", []), ("1h", ["task b, synchronousCallFailurePolicy"])]
)
def test_after_a_pause_a_run_is_asynchronous(wait, unused):
    timer = task("TimerTask", "a", "b", {"maxSuspensionTime": wait})
    assert idle(document(timer, rest("b", synchronousCallFailurePolicy=RETRY))) == unused


def test_a_catcher_has_the_mode_of_its_run():
    flow = nightly(rest(errorCatcherId="c"), rest("b", synchronousCallFailurePolicy=RETRY))
    flow["errorCatcherConfigs"] = [{"errorCatcherId": "c", "startErrorTasks": "b"}]
    assert idle(flow) == ["task b, synchronousCallFailurePolicy"]


@pytest.mark.parametrize(
    ("fields", "unused"),
    [
        (conditional((f"{CODE} = 503", RETRY), (f"{CODE} >= 500", IGNORE), default=IGNORE), []),
        (conditional(("$n$ = 1", RETRY), ('$`ErrorInfo`.message$ : "busy"', RETRY), default=IGNORE), []),
        (conditional((f"{CODE} >= 500", RETRY), (f"{CODE} = 503", IGNORE)), ["failurePolicies[1]"]),
        (conditional((f"{CODE} = 502 AND {CODE} = 503", RETRY)), ["failurePolicies[0].condition"]),
        (conditional((f"{CODE} = 200", RETRY)), ["failurePolicies[0].condition"]),
        (conditional(("$`ErrorInfo`.status$ = 503", RETRY)), ["failurePolicies[0].condition"]),
        (conditional((f"{MODE} = async", RETRY)), ["failurePolicies[0].condition"]),
        (conditional((f"{MODE} = SYNC", RETRY)), ["failurePolicies[0]"]),
        (conditional(("", RETRY), ("$n$ = 1", IGNORE)), ["failurePolicies[1]"]),
        (conditional(("$n$ = 1", RETRY), ("$n$ = 1", IGNORE)), ["failurePolicies[1]"]),
        (conditional((f"{MODE} = SYNC", {}), (f"{MODE} = ASYNC", {}), default=RETRY), ["defaultFailurePolicy"]),
        (conditional(default=IGNORE) | {"failurePolicy": RETRY}, ["failurePolicy"]),
    ],
)
def test_conditional_policies_that_cannot_match(fields, unused):
    found = idle(nightly(rest(**fields)))
    assert [line.removeprefix("task a, ").removeprefix("conditionalFailurePolicies.") for line in found] == unused


def test_retries_of_a_strategy_that_does_not_retry():
    (found,) = warnings(document(rest(failurePolicy={**IGNORE, "maxRetries": 3})))
    assert "maxRetries has no effect with IGNORE" in found
