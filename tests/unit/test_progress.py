from itertools import count
from types import SimpleNamespace

from cli.progress import ProgressPrinter


def test_a_decision_is_offered_once_though_its_link_changes(capsys):
    seconds = count()
    printer = ProgressPrinter(SimpleNamespace(make=lambda suspension, _: f"/{suspension.id}/{next(seconds)}"))
    first, second = (SimpleNamespace(id=name, label="Approval", decision=None) for name in "ab")
    for pending in ([first], [first], [first, second]):
        printer.show_decisions(pending)
    assert capsys.readouterr().err.splitlines() == ["Decide Approval at /a/0", "Decide Approval at /b/1"]
