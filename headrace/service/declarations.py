"""Puts in place what files declare besides integrations."""

import uuid
from dataclasses import dataclass
from typing import Any

from headrace.errors import InvalidError
from headrace.expressions.values import quote
from headrace.operations.timetable import ScheduledTask
from headrace.service.brakes import Braking, Change
from headrace.service.connections import Connections
from headrace.service.credentials import CredentialStore
from headrace.service.groups import Policy, Scheduling
from headrace.service.recipes import Polling
from headrace.validation import read_model


def _task_id(key: str) -> uuid.UUID:
    try:
        return uuid.UUID(key)
    except ValueError:
        raise InvalidError(f"its id {quote(key)} should be a UUID") from None


@dataclass(frozen=True)
class Declarations:
    certificates: CredentialStore
    profiles: CredentialStore
    connections: Connections
    recipes: Polling
    groups: Scheduling
    brakes: Braking

    async def declare(self, section: str, key: str, body: dict[str, Any]) -> bool:
        """Update the thing, or create it. Returns whether it is new, which a group or a brake never is."""
        match section:
            case "certificates":
                return await self.certificates.put(key, body)
            case "authConfigs":
                return await self.profiles.put(key, body)
            case "connections":
                return (await self.connections.bind(key, body))[0]
            case "recipes":
                return (await self.recipes.put(key, body))[0]
            case "scheduledTasks":
                return (await self.groups.put(read_model(ScheduledTask, body), _task_id(key)))[0]
            case "scheduledGroups":
                await self.groups.set_policy(key, read_model(Policy, body))
            case "brakes":
                await self.brakes.change(key, read_model(Change, body))
            case _:
                raise InvalidError(f"files declare no {quote(section)}")
        return False
