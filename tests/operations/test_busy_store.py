"""A store that has no time just after a call was made."""

from contextlib import aclosing, closing
from types import SimpleNamespace

import pytest

from activities.auth import Credentials
from activities.http.client import Http
from activities.operations import delivery
from activities.supervision import patiently
from headrace.errors import UnavailableError
from headrace.operations import Operations
from headrace.operations.outbox import EventContent, NewEvent
from headrace.operations.recipe_model import Recipe
from headrace.security.keyring import Keyring
from headrace.settings import Settings
from headrace.store.database import Database
from headrace.store.vault import Vault
from tests.support.stubs import Answer


@pytest.mark.parametrize("writes_before", [0, 1])
async def test_the_action_of_a_recipe_is_not_repeated(tmp_path, service, monkeypatch, writes_before):
    service.on("/action", Answer(200, {"status_code": 0, "data_to_save": "cursor"}))
    settings, sides = Settings(data_dir=tmp_path), {"url": f"{service.url}/action", "app": "chat", "id": "say"}
    with closing(Database(settings)) as database:
        await database.migrate()
        vault, write, fates = Vault(database, Keyring(["key"])), database.write, [False] * writes_before + [True]
        operations = Operations(database, vault, None, settings)
        await operations.recipes.put(Recipe(name="r", interval="P1D", trigger=sides, action=sides), may_replace=False)
        event = await operations.outbox.add(NewEvent("key", "r", EventContent(for_action=True), recipe="r"))

        async def busy_once(work):
            if service.calls and fates and fates.pop(0):
                raise UnavailableError("the database had no time for a write")
            return await write(work)

        monkeypatch.setattr(database, "write", busy_once)
        async with aclosing(Http(settings)) as http:
            services = SimpleNamespace(operations=operations, credentials=Credentials(vault, http))
            await patiently(lambda: delivery.do_what_is_due(services, event["id"]))
        assert (fates, len(service.calls), await operations.outbox.count([])) == ([], 1, 0)
        assert (await operations.recipes.state("r"))["saved"] == {"action": "cursor"}
