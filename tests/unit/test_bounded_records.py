"""A failed run's record does not grow with all that it ever wrote, and a replay still gets what it needs."""

from datetime import UTC, datetime

import pytest

from activities.tasks.registry import KINDS
from headrace.compiler import compile_document
from headrace.engine.ledger import check_fit
from headrace.engine.outcome import Outcome
from headrace.engine.records import Failure, Origin, Progress, Start
from headrace.engine.run import Run
from headrace.errors import InvalidError
from headrace.limits import MB
from headrace.operations.outbox import _for_lists
from headrace.plan import ENGINE, Mode
from tests.support.documents import RESTART, document, retry, task, var, when

ORIGIN = Origin(version_id="v", version_number=1, project="p", region="r")


def line(count, catchers=None, **changes):
    """Tasks t0, t1 and so on, one after the other."""
    names = [f"t{number}" for number in range(count)]
    tasks = [
        task("GenericRestV2Task", name, names[place + 1 : place + 2], {"url": "http://shop.example"})
        | changes.get(name, {})
        for place, name in enumerate(names)
    ]
    tasks += [task("GenericRestV2Task", name, (), {"url": "http://shop.example"}) for name in catchers or ()]
    flow = document(*tasks, variables=[var("text", "STRING")], catchers=catchers)
    return compile_document("line", flow, KINDS).plan.flows["api_trigger/main"]


def play(flow, failing, size=MB, progress=None, earlier=None):
    """Each task writes `text`. Returns the record, and the start of the text that each task saw."""
    if progress:
        check_fit(progress := Progress.read(progress.model_dump(mode="json", exclude_defaults=True)), flow)
    start = Start(execution_id="run", engine=ENGINE, mode=Mode.SYNC, origin=ORIGIN, flow=flow, resume=progress)
    run, saw = Run(start, lambda: datetime.now(UTC), earlier), {}
    while not run.ended:
        for step in run.start_ready():
            name, text = step.node.id, run.variables.get("text") or ""
            saw[name] = (text[:3].strip(), len(text))
            failure = Outcome(error=Failure(message="no", code=500, task=name))
            run.finish(step, failure if name == failing else Outcome(writes={"text": name.ljust(size)}))
    return run.record(), saw


def size_of(record):
    return len(record.model_dump_json())


def test_overwritten_values_are_left_out_through_any_number_of_replays():
    flow = line(62)
    first, _ = play(flow, "t60")
    second, saw = play(flow, "t61", progress=first.progress)
    assert (saw["t60"], size_of(first) < 2 * MB, size_of(second) < 3 * MB) == (("t59", MB), True, True)
    assert play(flow, None, progress=second.progress)[1] == {"t61": ("t60", MB)}


def test_a_value_that_a_condition_reads_is_kept_and_a_new_reader_of_a_lost_one_is_refused():
    asking = line(21, t5={"nextTasks": [when('$text$ : "t5"', "t6")]})
    record, _ = play(asking, "t20")
    assert [item.task for item in record.progress.finished if item.writes] == ["t5", "t19"]
    assert play(asking, None, progress=record.progress)[1] == {"t20": ("t19", MB)}
    with pytest.raises(InvalidError, match="task t5 gave text was not kept"):
        play(asking, None, progress=play(line(21), "t20")[0].progress)
    small, _ = play(line(21), "t20", size=100_000)
    assert play(asking, None, progress=small.progress)[1] == {"t20": ("t19", 100_000)}


def test_a_task_that_was_undone_sees_again_what_it_saw():
    flow = line(21, {"undo": "undo"}, t15={"compensationCatcherId": "undo"})
    record, _ = play(flow, "t20")
    assert play(flow, None, progress=record.progress)[1]["t15"] == ("t14", MB)


def test_a_log_shows_so_many_bytes_of_values_whatever_the_tasks_and_restarts():
    record, _ = play(line(300), None, size=60_000)
    assert (len(record.entries[0].writes["text"]), size_of(record) < 5 * MB) == (60_000, True)
    assert "the whole value has 60,000 characters" in record.entries[-1].writes["text"]
    flow, record = line(100, t99=retry(RESTART, 30)), None
    for _ in range(20):
        record, _ = play(flow, "t99", size=60_000, earlier=record)
    assert (len(record.entries), len(record.attempts), size_of(record) < 10 * MB) == (1_100, 20, True)


def test_a_list_shows_so_much_of_an_event():
    assert len(str(_for_lists({f"p{number}": "x" * 60_000 for number in range(500)}))) < MB
    assert _for_lists(dict.fromkeys(map(str, range(5_000)), 1))["..."] == "4,000 more are not shown"
