"""Formulas, which a Plan holds as rows with Headrace's own functions."""

from tests.support.documents import document, task, var


def formulas_with_added_functions(server, stub):
    text = """
    $prices$ = $lines$.FOR_EACH(~line -> [1].FOR_EACH(~unused -> ~line.price * 3).FIRST())
    $total$ = IF($lines$.IS_EMPTY(), 0, $prices$.SUM()) ?? 0
    """
    variables = [var("lines", "JSON", "IN"), var("total", "DOUBLE", "OUT")]
    flow = document(task("FieldMappingTask", "add", (), {"mapping": text}), variables=variables)
    assert server.publish(flow, "formulas").call(lines=[{"price": 0.1}, {"price": "2"}]) == {"total": 6.3}
