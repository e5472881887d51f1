"""The keys with which callers reach the server."""

import hmac
from dataclasses import dataclass

from headrace.errors import InvalidError
from headrace.settings import Settings
from headrace.store.access_keys import AccessKeys, Caller, Role, digest

ADMIN = Caller("admin", [Role.ADMIN])
# With no admin key the server is on loopback, and whoever reaches it is its admin.
LOCAL = Caller("local", [Role.ADMIN])


@dataclass(frozen=True)
class Keys:
    settings: Settings
    issued: AccessKeys

    async def holder_of(self, key: str) -> Caller | None:
        admin_key = self.settings.admin_key
        if admin_key and hmac.compare_digest(digest(key), digest(admin_key.get_secret_value())):
            return ADMIN
        return await self.issued.find(key)

    async def issue(self, name: str, roles: list[Role]) -> str:
        if name in (ADMIN.name, LOCAL.name):
            raise InvalidError(f"the name {name} is the server's own")
        return await self.issued.issue(name, roles)

    async def all(self) -> list[Caller]:
        return await self.issued.all()

    async def revoke(self, name: str) -> None:
        await self.issued.revoke(name)
