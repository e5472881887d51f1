"""Flows in the steps form, on a real server."""

import json
from textwrap import dedent

from tests.support.calls import FROM_FAILURE, replay
from tests.support.server import ROOT, V1
from tests.support.stubs import Answer
from tests.support.waiting import eventually
from tests.upgrade.scenarios import steps_form


def publish(server, service, text):
    return server.publish(f"config: {{api: '{service.url}'}}\n{dedent(text)}")


def paths(service):
    return [call.path for call in service.calls]


def test_nested_steps_share_variables_when_the_run_is_rebuilt_too(engine, service):
    steps_form.nested_steps_that_share_variables(engine, service)
    steps_form.branches_that_add_to_one_variable(engine, service)
    steps_form.a_group_that_is_caught_and_a_step_that_is_undone(engine, service)


def test_conditions_choose_one_way_and_the_flow_goes_on(server, service):
    flow = publish(
        server,
        service,
        """
        inputs: {n: int}
        outputs: {way: {default: ""}}
        steps:
          - {if: $n$ = 0, next: end}
          - if: $n$ < 10
            then:
              - {if: $n$ = 1, map: $way$ = $way$ + "one "}
              - map: $way$ = $way$ + "small "
            else:
              - if: $n$ < 100
                map: $way$ = $way$ + "medium "
                else: [{map: $way$ = $way$ + "large ", next: last}]
          - parallel:
              - {if: $n$ = 1, http: $config.api$/one}
              - {if: $n$ = 1, http: $config.api$/one}
          - map: $way$ = $way$ + "joined "
          - {id: last, if: $n$ != 5, map: $way$ = $way$ + "last"}
        """,
    )
    ways = {n: flow.call(n=n)["way"] for n in (0, 1, 5, 50, 500)}
    assert ways == {0: "", 1: "one small joined last", 5: "small joined ", 50: "medium joined last", 500: "large last"}
    assert (paths(service), flow.warnings) == (["/one", "/one"], [])


def test_loops_in_loops_hand_back_what_outer_steps_use_and_nothing_else(server, service):
    flow = publish(
        server,
        service,
        """
        inputs: {rows: json, factor: int}
        outputs: {total: {default: 0}, marks: json, token: {default: first}, script: json}
        steps:
          - forEach: {in: $rows$, as: row, collect: {mark: marks}}
            steps:
              - forEach: $row$
                steps: [map: $total$ = $total$ + $item$ * $factor$]
              - {if: $total$ < 50, map: $mark$ = "low"}
          - while: exists($token$)
            steps:
              - javascript: function executeScript(e) { e.setParameter("token", null); e.setParameter("script", 1) }
        """,
    )
    outputs = flow.call(rows=[[1, 2], [3], []], factor=10)
    assert (outputs.pop("token", None), outputs) == (None, {"total": 60, "marks": ["low", None, None], "script": 1})


def test_values_in_a_url_stay_text(server, service):
    flow = publish(
        server,
        service,
        """
        inputs: {codes: json}
        steps:
          - forEach: {in: $codes$, as: code}
            steps:
              - http: {url: $config.api$/items?code=$code$}
        """,
    )
    flow.call(codes=["1.10", "a&b=c", "[1, 2]", "$codes$"])
    sent = ["1.10", "a%26b%3Dc", "%5B1%2C%202%5D", "%24codes%24"]
    assert [call.query.removeprefix("code=") for call in service.calls] == sent


def test_a_loop_waits_through_an_approval_and_a_failure_undoes_in_reverse(server, service):
    service.on("/ship", 409)
    flow = publish(
        server,
        service,
        """
        steps:
          - {http: $config.api$/a, undo: [http: $config.api$/undo-a]}
          - forEach: [1]
            steps: [{id: ask, approval: {isApproved: $approved$}}]
            undo: [http: $config.api$/undo-loop/$approved$]
          - http: $config.api$/ship
            catch:
              - {http: $config.api$/ship, catch: [http: $config.api$/caught-twice]}
        """,
    )
    run = flow.fire().reaches("SUSPENDED")
    eventually(lambda: run.children)[0].decide("ask")
    run.reaches("FAILED")
    assert paths(service) == ["/a", "/ship", "/ship", "/caught-twice", "/undo-loop/true", "/undo-a"]


def test_a_loop_that_fails_midway_is_undone_and_a_replay_runs_it_anew(server, service):
    service.on("/hold/c", 409, 200)
    flow = publish(
        server,
        service,
        """
        steps:
          - forEach: {in: [a, b, c], collect: {item: held}}
            steps: [http: $config.api$/hold/$item$]
            undo:
              - forEach: $held$
                steps: [http: $config.api$/release/$item$]
        """,
    )
    run = flow.fire().reaches("FAILED")
    holds = ["/hold/a", "/hold/b", "/hold/c"]
    assert paths(service) == [*holds, "/release/a", "/release/b"]
    replay(run, **FROM_FAILURE).reaches("SUCCEEDED")
    assert paths(service)[5:] == holds


def test_a_step_is_retried_and_then_passed_over(server, service):
    service.on("/stock", Answer(503, {"left": 0}))
    flow = publish(
        server,
        service,
        """
        outputs: {stock: json, code: int}
        steps:
          - http: {url: $config.api$/stock, responseBody: $stock$}
            retry: {times: 1, interval: 1ms}
            onError: continue
          - map: $code$ = $`ErrorInfo`.code$
          - {http: $config.api$/fine, onError: continue, catch: [http: $config.api$/never]}
        """,
    )
    assert (flow.call(), paths(service)) == ({"stock": {"left": 0}, "code": 503}, ["/stock", "/stock", "/fine"])


def test_a_loop_of_data_steps_takes_no_more_activities_for_more_passes(server, service):
    flow = publish(
        server,
        service,
        """
        inputs: {items: json}
        outputs: {sum: {default: 0}}
        steps:
          - forEach: $items$
            steps: [{if: $item$ > 0, map: $sum$ = $sum$ + $item$}]
        """,
    )
    runs = [flow.fire(items=list(range(count))).reaches("SUCCEEDED") for count in (2, 200)]
    assert [run.outputs["sum"] for run in runs] == [1, 19_900]
    kinds = ("activity_task_scheduled", "marker_recorded", "start_child_workflow_execution_initiated")
    work = [sum(e.HasField(f"{kind}_event_attributes") for e in run.history().events for kind in kinds) for run in runs]
    assert work[1] <= work[0] + 1


def test_the_order_example_does_the_same_in_both_forms(server, service):
    seen = []
    for name in ("order.yaml", "order-in-steps.yaml"):
        service.calls.clear()
        service.on("/shipments", Answer(body={"parcel": "P1"}), 409)
        flow = server.publish((ROOT / "examples" / name).read_text(), shop=service.url)
        shipped = flow.call(order={"id": 1, "total": 30})
        flow.fire(order={"id": 2, "total": 500}).decide("approve", "REJECTED").reaches("FAILED")
        flow.fire(order={"id": 3, "total": 500}).decide("approve").reaches("FAILED")
        seen.append((shipped, [(call.method, call.path, call.body) for call in service.calls]))
    assert seen[0] == seen[1]
    assert [path for method, path, _ in seen[1][1] if method == "DELETE"] == [
        *("/reservations/2", "/charges/3", "/reservations/3")
    ]


def test_googles_routes_and_convert_give_googles_form_without_masked_values(server):
    text = "config: {token: {default: hunter2, masked: true}}\nsteps: [{id: a, map: $x$ = $config.token$}]\n"
    flow = server.publish(text)
    version = server.http.get(flow.version)
    assert [task["taskId"] for task in version.json()["taskConfigs"]] == ["a"]
    address = f"/console/integrations/{flow.name}/versions/{flow.version.rpartition('/')[2]}/download"
    shown = [server.http.get(address, params={"form": form}) for form in ("google", "steps")]
    assert "taskConfigs" in shown[0].json() and "map: $x$ = $config.token$" in shown[1].text
    replies = [version, *shown, server.http.get(f"{V1}/integrations/{flow.name}/versions")]
    assert [(reply.status_code, "hunter2" in reply.text) for reply in replies] == [(200, False)] * 4

    converted = server.ok("POST", "/integrations/other:convert", {"content": text, "to": "google"})
    assert json.loads(converted["content"])["triggerConfigs"][0]["triggerId"] == "api_trigger/other"
    refused = server.http.post("/integrations/other:convert", json={"content": "steps: [htp: x]", "to": "google"})
    assert refused.status_code == 400 and "did you mean http?" in refused.text
