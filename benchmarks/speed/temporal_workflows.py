"""The rivals' workflows, in a module of their own because the sandbox imports it anew for each run."""

from datetime import timedelta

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
class Empty:
    @workflow.run
    async def run(self, n: int) -> int:
        return n
