"""Flows in the steps form, whose nested steps share variables with those around them."""

from tests.support.stubs import Answer


def nested_steps_that_share_variables(server, stub):
    stub.on("/flaky", 503, Answer(body={"n": 2}))
    flow = server.publish(
        f"""
inputs: {{items: json}}
outputs: {{sum: {{type: int, default: 0}}, doubled: json, texts: json}}
steps:
  - forEach: $items$
    steps:
      - {{http: {{url: "{stub.url}/flaky", responseBody: $reply$}}, retry: {{interval: 20ms}}}}
      - if: $item$ > 1
        map: $sum$ = $sum$ + $item$ * $reply.n$
  - parallel:
      - forEach: {{in: $items$, parallel: 2, collect: {{twice: doubled}}}}
        steps: [map: $twice$ = $item$ * 2]
      - forEach: {{in: ["[1]"], collect: {{item: texts}}}}
        steps: [timer: 1ms]
""",
        "steps-shared",
    )
    assert flow.call(items=[1, 2, 3]) == {"sum": 10, "doubled": [2, 4, 6], "texts": ["[1]"]}


def branches_that_add_to_one_variable(server, stub):
    flow = server.publish(
        f"""
outputs: {{n: {{type: int, default: 0}}, parts: json}}
steps:
  - parallel:
      - map: $n$ = $n$ + 1
      - map: $n$ = $n$ + 10
      - steps: [http: "{stub.url}/a", map: $parts.a$ = 1]
      - steps: [http: "{stub.url}/b", map: $parts.b$ = 2]
""",
        "steps-branches",
    )
    assert flow.call() == {"n": 11, "parts": {"a": 1, "b": 2}}


def a_group_that_is_caught_and_a_step_that_is_undone(server, stub):
    stub.on("/broken", 502)
    flow = server.publish(
        f"""
steps:
  - {{http: "{stub.url}/reserve", undo: [http: "{stub.url}/release/$reached$/$code$"]}}
  - steps: [map: $reached$ = 1, http: "{stub.url}/broken"]
    onError: continue
    catch:
      - forEach: [1]
        steps: [map: $code$ = $`ErrorInfo`.code$]
  - return: given up
""",
        "steps-caught",
    )
    assert "given up" in flow.failure()
    assert stub.to("/release/1/502")
