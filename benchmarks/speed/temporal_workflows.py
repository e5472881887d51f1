"""The rivals' workflows, in a module of their own because the sandbox imports it anew for each run."""

from datetime import timedelta
from itertools import groupby

from temporalio import workflow

_TIME_LIMIT = timedelta(seconds=30)


@workflow.defn
class HandWritten:
    @workflow.run
    async def run(self, n: int, steps: int, calls: list[int]) -> int:
        for place in range(steps):
            step = "call_stub" if place in calls else "add_one"
            n = await workflow.execute_activity(step, n, result_type=int, start_to_close_timeout=_TIME_LIMIT)
        return n


@workflow.defn(sandboxed=False)
class Skeleton:
    """Headrace's activities with none of its code: what Temporal and its SDK charge for that shape."""

    @workflow.run
    async def run(self, n: int, steps: int, calls: list[int]) -> int:
        options = {"result_type": int, "start_to_close_timeout": _TIME_LIMIT}
        for is_call, places in groupby(range(steps), lambda place: place in calls):
            if is_call:
                for _ in places:
                    n = await workflow.execute_activity("call_stub", n, **options)
            else:
                n = await workflow.execute_local_activity("add", args=[n, len(list(places))], **options)
        return n


@workflow.defn(sandboxed=False)
class Empty:
    @workflow.run
    async def run(self, n: int) -> int:
        return n
