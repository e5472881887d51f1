import asyncio

from headrace import health
from headrace.chores import every


async def test_a_chore_outlasts_any_error_and_is_a_trouble_until_it_works():
    errors, seen, done = [KeyError("odd"), OSError(5, "Input/output error"), None], [], asyncio.Event()

    async def chore():
        seen.append(getattr(health.troubles().get("trial"), "message", None))
        if not errors:
            done.set()
        elif error := errors.pop(0):
            raise error

    running = asyncio.create_task(every(0.001, "trial", chore))
    await asyncio.wait_for(done.wait(), 30)
    running.cancel()
    assert seen[:4] == [None, "KeyError: 'odd'", "Input/output error", None]
