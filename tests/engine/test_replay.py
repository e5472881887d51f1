from tests.support.calls import FROM_FAILURE, replay
from tests.support.documents import document, mapping, plus, post, retry, task, var, when
from tests.support.server import Execution
from tests.support.stubs import Answer
from tests.support.waiting import eventually

N = var("n", "INT", "IN_OUT", 0)


def test_from_the_failure_nothing_is_repeated_and_the_fix_takes_effect(engine, service):
    def flow(last):
        return document(
            post(service, "first", [when("$n$ = 1", "add"), when("$n$ != 1", "never")], **retry("IGNORE")),
            *(
                post(service, "never"),
                plus("add", "n", then="last"),
                {**post(service, last, body="$n$"), "taskId": "last"},
            ),
            variables=[N],
        )

    service.on("/first", 404)
    service.on("/broken", 500)
    integration = engine.publish(flow("broken"))
    failed = integration.fire(n=1).reaches("FAILED")
    again = replay(failed, **FROM_FAILURE).reaches("FAILED")
    engine.publish(flow("mended"), integration.name)
    mended = replay(again, replayReason="fixed", **FROM_FAILURE).reaches("SUCCEEDED")
    assert [(call.path, call.body) for call in service.calls] == [
        ("/first", ""),
        ("/broken", "2"),
        ("/broken", "2"),
        ("/mended", "2"),
    ]
    assert len({call.headers["Idempotency-Key"] for call in service.calls[1:]}) == 1
    assert mended.get()["replayInfo"] == {"originalExecutionInfoId": again.id, "replayReason": "fixed", **FROM_FAILURE}
    eventually(lambda: failed.get()["replayInfo"] == {"replayedExecutionInfoIds": [again.id]})


def test_what_was_undone_is_repeated_with_what_was_computed_from_it(engine, service):
    service.on("/reserve", Answer(body="first"), Answer(body="second"))
    service.on("/ship", 500, 200)
    flow = document(
        post(service, "reserve", "copy", compensationCatcherId="undo"),
        mapping("copy", "ticket", "`Task_reserve_responseBody`", then="notify"),
        *(post(service, "notify", "ship"), post(service, "ship", body="$ticket$"), post(service, "release")),
        catchers={"undo": "release"},
    )
    replay(engine.publish(flow).fire().reaches("FAILED"), **FROM_FAILURE).reaches("SUCCEEDED")
    assert service.paths == ["/reserve", "/notify", "/ship", "/release", "/reserve", "/ship"]
    assert service.calls[-1].body == "second"
    assert len({call.headers["Idempotency-Key"] for call in service.to("/reserve")}) == 2


def test_a_version_that_no_longer_fits_says_so_and_can_start_afresh(server, service):
    service.on("/b", 500)
    integration = server.publish(document(post(service, "a", "b"), post(service, "b")))
    failed = integration.fire().reaches("FAILED")
    server.publish(document(task("FieldMappingTask", "a")), integration.name)
    refused = server.http.post(f"{failed.path}:replay", json=FROM_FAILURE)
    assert (refused.status_code, "finished task a" in refused.text) == (400, True)
    replay(failed).reaches("SUCCEEDED")


def test_inputs_can_be_changed_and_a_synchronous_run_is_answered(server):
    integration = server.publish(document(plus("add", "n"), variables=[N, var("note", "STRING", "IN_OUT")]))
    path = (
        Execution(server, integration.post({"n": 1, "note": "kept"}, wait=True).json()["executionId"]).path + ":replay"
    )
    changed = {"modifiedParameters": {"n": {"intValue": "5"}}}
    assert server.ok("POST", path)["outputParameters"] == {"n": 2, "note": "kept"}
    assert server.ok("POST", path, {**changed, "updateMask": "n"})["outputParameters"] == {"n": 6, "note": "kept"}
    assert server.ok("POST", path, changed)["outputParameters"] == {"n": 6}
    assert server.http.post(path, json={**changed, "updateMask": "note"}).status_code == 400
    assert server.http.post(path, json=FROM_FAILURE).status_code == 400
