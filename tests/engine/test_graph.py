from tests.support.documents import document, mapping, plus, post, retry, task, var, when
from tests.support.waiting import eventually

ANY = {"taskExecutionStrategy": "WHEN_ANY_SUCCEED"}


def test_branches_overlap_and_a_join_waits_for_both(engine, service):
    left, right = service.hold("/left"), service.hold("/right")
    flow = document(
        post(service, "left", "join"), post(service, "right", "join"), post(service, "join"), start=["left", "right"]
    )
    run = engine.publish(flow).fire()
    eventually(lambda: len(service.calls) == 2)
    left.set()
    eventually(lambda: run.tasks == {"left": "SUCCEED", "right": "IN_PROCESS", "join": "PENDING_EXECUTION"})
    right.set()
    run.reaches("SUCCEEDED")
    assert service.paths[2:] == ["/join"]


def test_an_any_join_does_not_wait_and_runs_once(engine, service):
    slow = service.hold("/slow")
    flow = document(
        post(service, "fast", "join"),
        post(service, "slow", "join"),
        post(service, "join", **ANY),
        start=["fast", "slow"],
    )
    run = engine.publish(flow).fire()
    eventually(lambda: service.to("/join"))
    slow.set()
    run.reaches("SUCCEEDED")
    assert len(service.to("/join")) == 1


def test_first_match_skips_the_other_edges_and_what_follows_them(engine, service):
    edges = [when("$n$ > 5", "big"), when("$n$ > 0", "small"), "other"]
    flow = document(
        plus("add", "n", then=edges, nextTasksExecutionPolicy="RUN_FIRST_MATCH"),
        *(post(service, "big", "after"), post(service, "after"), post(service, "small"), post(service, "other")),
        variables=[var("n", "INT", default=0)],
    )
    run = engine.publish(flow).fire().reaches("SUCCEEDED")
    assert run.tasks == {"add": "SUCCEED", "small": "SUCCEED", "big": "SKIPPED", "after": "SKIPPED", "other": "SKIPPED"}


def test_a_chain_of_data_tasks_is_one_local_activity_with_every_task_logged(engine):
    chain = [plus(str(n), "n", then=[str(n + 1)] if n < 9 else []) for n in range(10)]
    run = engine.publish(document(*chain, variables=[var("n", "INT", "IN_OUT")])).fire(n=2**62).reaches("SUCCEEDED")
    assert [shot["params"]["n"] for shot in run.snapshots] == [{"intValue": str(2**62 + n + 1)} for n in range(10)]
    events = run.history().events
    assert sum(event.HasField("marker_recorded_event_attributes") for event in events) == 1
    assert not any(event.HasField("activity_task_scheduled_event_attributes") for event in events)


def test_a_failure_inside_a_chain_keeps_earlier_writes_and_obeys_its_policy(engine):
    flow = document(
        plus("before", "n", then="divide"),
        mapping("divide", "n", "n", ("int", "DIVIDE", 0), then="after", **retry("IGNORE")),
        plus("after", "n", 10),
        variables=[var("n", "INT", "OUT", 0), var("ErrorMessage", "STRING", "OUT")],
    )
    outputs = engine.publish(flow).call()
    assert outputs["n"] == 11
    assert outputs["ErrorMessage"].startswith("task divide (Data Mapping) failed:")


def test_many_data_branches_beside_calls_replay_in_order(engine, service):
    names = [f"v{n}" for n in range(60)]
    tasks = [plus(name, name, then="last") for name in names] + [post(service, f"c{n}", "last") for n in range(3)]
    start = [item["taskId"] for item in tasks]
    flow = document(
        *tasks, post(service, "last"), start=start, variables=[var(name, "INT", "OUT", 0) for name in names]
    )
    assert engine.publish(flow).call() == dict.fromkeys(names, 1)


def test_a_condition_that_cannot_be_evaluated_fails_the_run_and_starts_the_triggers_catcher(engine, service):
    flow = document(
        post(service, "first", [when("$n$ < $word$", "second")]),
        post(service, "second"),
        post(service, "caught", body="$`ErrorInfo.message`$"),
        variables=[var("n", "INT", default=1), var("word", "STRING", default="one")],
        catchers={"all": "caught"},
        on_error="all",
    )
    assert "$n$ < $word$" in engine.publish(flow).failure()
    assert service.paths == ["/first", "/caught"]
    assert "cannot be ordered" in service.calls[1].body


def test_an_activity_gets_only_the_variables_that_it_reads(engine, service):
    flow = document(
        post(service, "a", body="$used$"), variables=[var("used", "STRING", "IN"), var("other", "STRING", "IN")]
    )
    events = engine.publish(flow).fire(used="needed", other="unrelated").reaches("SUCCEEDED").history().events
    (scheduled,) = (event for event in events if event.HasField("activity_task_scheduled_event_attributes"))
    given = scheduled.activity_task_scheduled_event_attributes.input.payloads[0].data
    assert b"needed" in given
    assert b"unrelated" not in given


def test_schemas_are_checked_before_or_after_a_task_when_it_asks(engine, service):
    order = var("order", "JSON", "IN", jsonSchema={"properties": {"qty": {"type": "integer"}}})
    before = engine.publish(
        document(post(service, "a", body="$order$", jsonValidationOption="PRE_EXECUTION"), variables=[order])
    )
    assert "order.qty does not match its JSON Schema" in before.failure(order={"qty": "two"})
    assert service.calls == []
    copy = mapping("copy", "order", "given", jsonValidationOption="POST_EXECUTION")
    after = engine.publish(document(copy, variables=[order, var("given", "JSON", "IN")]))
    assert after.call(given={"qty": 2}) == {}
    assert "order.qty" in after.failure(given={"qty": 2.5})


def test_return_stops_other_branches_and_chooses_the_answer(engine, service):
    service.hold("/slow")
    refuse = task("ReturnTask", "refuse", parameters={"httpErrorCode": 404, "errorMessage": "no order $id$"})
    flow = document(
        *(post(service, "slow"), refuse, post(service, "caught")),
        start=["slow", "refuse"],
        catchers={"all": "caught"},
        on_error="all",
        variables=[var("id", "INT", "IN")],
    )
    reply = engine.publish(flow).post({"id": 7}, wait=True)
    assert (reply.status_code, reply.json()["error"]) == (
        404,
        {"code": 404, "message": "no order 7", "status": "NOT_FOUND"},
    )
    assert "/caught" not in service.paths
