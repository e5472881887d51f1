"""Keeps work on large values off the event loop, and spares small ones the trip to a thread."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from headrace import limits
from headrace.expressions.values import is_larger_than

T = TypeVar("T")


async def work_on(value: object, work: Callable[[], T]) -> T:
    small = limits.SMALL_REQUEST_BYTES
    is_large = len(value) > small if isinstance(value, bytes) else is_larger_than(value, small)
    return await asyncio.to_thread(work) if is_large else work()
