from tests.support.documents import document, task, var


def javascript(body, then=()):
    return task("JavaScriptTask", "js", then, {"script": f"function executeScript(event) {{\n{body}\n}}"})


def test_scripts_read_and_write_variables_in_their_declared_types(engine):
    flow = document(
        javascript(
            'event.setParameter("added", `${event.getParameter("n")}`); event.setParameter("doc", "[1]"); '
            'event.log("hi")',
            "net",
        ),
        task(
            "JsonnetMapperTask", "net", (), {"template": '{n: std.extVar("added"), id: std.extVar("id"), gone: null}'}
        ),
        variables=[
            var("n", "INT", "IN_OUT"),
            var("id", "INT", "IN_OUT"),
            var("doc", "JSON", "OUT"),
            var("gone", "INT", "OUT", 1),
        ],
    )
    run = engine.publish(flow).fire(n=5, id=2**62 + 1).reaches("SUCCEEDED")
    assert run.outputs == {"n": 5, "id": 2**62 + 1, "doc": [1]}
    assert run.logged["`Task_js_log`"] == ["hi"]


def test_a_script_that_fails_writes_nothing(server):
    variables = [var("a", "INT", "OUT"), var("b", "INT", "OUT")]
    integration = server.publish(
        document(javascript('event.setParameter("a", 1); event.setParameter("b", "many")'), variables=variables)
    )
    reply = integration.post(wait=True).json()
    assert ('cannot set b: "many"' in reply["error"]["message"], reply["outputs"]) == (True, {})
    message = server.publish(document(javascript('throw new Error("no stock")'))).failure()
    assert "line 2" in message
    assert "no stock" in message
