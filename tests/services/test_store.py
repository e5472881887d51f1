"""The store behaves alike on PostgreSQL and SQLite."""

import asyncio
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime, timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import select

from activities.tasks.registry import KINDS
from headrace.compiler import compile_document
from headrace.document.source import read_text
from headrace.errors import ConflictError, HeadraceError, InvalidError, NotFoundError
from headrace.security.keyring import Keyring
from headrace.settings import Settings
from headrace.store import tables
from headrace.store.access_keys import AccessKeys, Role
from headrace.store.database import Database
from headrace.store.vault import Vault
from headrace.store.versions import Overtaken, Publication, Versions

SOURCE = read_text("{description: zoë 🌊, triggerConfigs: [{}], taskConfigs: [{taskId: a, task: SuspendTask}]}", "YAML")
PLAN = compile_document("flow", SOURCE.data, KINDS).plan


@pytest.fixture(params=["sqlite", "postgres"])
def connect(request, tmp_path):
    """Each call connects to the same database, as another process would."""
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(Database(Settings(data_dir=tmp_path, database_url=url))))


@pytest.fixture
async def database(connect):
    await (opened := connect()).migrate()
    return opened


async def set_revision(database, revision):
    await database.write(lambda link: link.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{revision}'"))


async def test_the_migrations_build_todays_tables(database):
    assert await database.read(lambda link: compare_metadata(MigrationContext.configure(link), tables.metadata)) == []


async def test_a_newer_database_is_refused(database):
    await set_revision(database, "9999")
    with pytest.raises(HeadraceError, match="newer than this Headrace"):
        await database.migrate()


async def test_an_older_database_is_left_to_the_operator(database):
    await set_revision(database, "0001")
    with pytest.raises(HeadraceError, match="run `headrace migrate`"):
        await database.migrate(only_if_empty=True)


async def test_a_version_is_edited_published_replaced_and_deleted(database, connect):
    versions = Versions(database)
    first, second = await versions.add("flow", SOURCE), await versions.add("flow", SOURCE)
    assert await versions.get("flow", first.id) == first
    assert (await versions.edit(first, read_text("{}", "JSON"))).content == "{}"
    await versions.publish(first, PLAN, Publication("ada", ["url"], None))
    with pytest.raises(Overtaken):
        await versions.publish(second, PLAN, Publication("ada", [], None))
    await versions.publish(second, PLAN, Publication("ada", [], await versions.last_in_use("flow")))
    assert (await versions.roll_back("flow", None, "bo")).given_config == ["url"]
    await versions.roll_back("flow", 2, "bo")
    assert [(item.number, item.state) for item in await versions.of("flow")] == [(2, "ACTIVE"), (1, "SNAPSHOT")]
    assert (await Versions(connect()).published("flow")).plan.to_json() == PLAN.to_json()
    (listed,) = await versions.integrations()
    assert (listed.name, listed.published_number, listed.create_time) == ("flow", 2, first.create_time)
    with pytest.raises(InvalidError, match="only a draft"):
        await versions.edit(second, SOURCE)
    await versions.unpublish("flow", second.id)
    assert await versions.find_published("flow") is None
    await versions.delete("flow", None)
    assert await versions.integrations() == []
    assert (await versions.add("flow", SOURCE)).number == 3


async def test_racing_publishes_number_each_version_once_and_leave_one_active(database, connect):
    async def publish(versions):
        while True:
            with suppress(Overtaken):
                return await versions.publish_new(
                    SOURCE, PLAN, Publication("ada", [], await versions.last_in_use("flow"))
                )

    await asyncio.gather(*map(publish, [Versions(connect()) for _ in range(4)] * 5))
    found = await Versions(database).of("flow")
    assert [item.number for item in found] == list(range(20, 0, -1))
    assert sorted(item.state for item in found) == ["ACTIVE"] + ["SNAPSHOT"] * 19


async def test_the_vault_encrypts_and_moves_to_a_new_key(database):
    vault = Vault(database, Keyring(["old"]))
    item = await vault.add("auth profile", "id", "shop", {"token": "hunter2"})
    assert await vault.get("auth profile", "id") == await vault.get("auth profile", "shop") == item
    assert b"hunter2" not in await database.read(lambda link: link.scalar(select(tables.vault.c.sealed)))
    with pytest.raises(ConflictError):
        await vault.add("auth profile", "other", "shop", {})
    assert await Vault(database, Keyring(["new", "old"])).encrypt_again() == 1
    with pytest.raises(HeadraceError, match="another key"):
        await vault.get("auth profile", "shop")
    assert await Vault(database, Keyring(["new"])).all("auth profile") == [item]
    await vault.remove("auth profile", "shop")
    with pytest.raises(NotFoundError):
        await vault.get("auth profile", "id")


async def test_racing_changes_to_a_secret_are_all_kept(database, connect):
    vaults = [Vault(connect(), Keyring(["key"])) for _ in range(4)]
    await vaults[0].add("auth profile", "id", "shop", {"n": 0})
    await asyncio.gather(
        *(vault.change("auth profile", "id", lambda item: ("shop", {"n": item.body["n"] + 1})) for vault in vaults * 5)
    )
    assert (await vaults[0].get("auth profile", "id")).body == {"n": 20}


async def test_access_keys_are_kept_as_hashes_and_revoked(database):
    keys = AccessKeys(database)
    key = await keys.issue("ada", [Role.VIEWER, Role.APPROVER])
    caller = await keys.find(key)
    assert (caller.name, caller.roles) == ("ada", [Role.VIEWER, Role.APPROVER])
    assert abs(caller.create_time - datetime.now(UTC)) < timedelta(minutes=10)
    assert key not in str(await database.read(lambda link: link.execute(select(tables.access_keys)).all()))
    with pytest.raises(ConflictError):
        await keys.issue("ada", [Role.ADMIN])
    await keys.revoke("ada")
    assert (await keys.find(key), await keys.all()) == (None, [])


async def test_a_name_that_postgres_cannot_hold_is_the_callers_fault(database):
    with pytest.raises((InvalidError, NotFoundError)):
        await Versions(database).published("a\0b")
