"""Tells a request that is repeated from another that only has its key."""

import asyncio
import hashlib
import json
from collections.abc import Mapping
from typing import Any

from headrace.engine.records import Start
from headrace.errors import InvalidError
from headrace.expressions.values import same
from headrace.store.versions import Versions
from headrace.triggers.registry import event_kind_of


async def has_inputs(versions: Versions, earlier: Start, given: Mapping[str, Any], from_text: bool = False) -> bool:
    """Whether these inputs would have started the earlier run. Its own version judges, whatever is published now."""
    plan, trigger = await versions.plan(earlier.flow.plan), earlier.flow.trigger

    def compare() -> bool:
        try:
            inputs = plan.accept(trigger, given, from_text)
        except InvalidError:
            return False
        if from_text and (kind := event_kind_of(trigger)):
            return same(*(kind.content_of(values.get(trigger.variable)) for values in (inputs, earlier.inputs)))
        return same(inputs, earlier.inputs)

    return await asyncio.to_thread(compare)


def fingerprint(key: str, *content: Any) -> str:
    """The order of members makes no difference. The key, which is not stored, keeps the content from being guessed."""
    return hashlib.sha256(json.dumps([key, *content], sort_keys=True).encode()).hexdigest()
