"""A forgotten migration shows here, with no database server. The store's other tests are in tests/services."""

import asyncio
import threading
from contextlib import closing

from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from headrace.settings import Settings
from headrace.store.database import Database
from headrace.store.tables import metadata


async def test_the_migrations_build_todays_tables(tmp_path):
    with closing(Database(Settings(data_dir=tmp_path))) as database:
        await database.migrate()
        await database.migrate()  # As at a server's second start.
        assert await database.read(lambda link: compare_metadata(MigrationContext.configure(link), metadata)) == []


async def test_a_read_is_answered_while_many_writers_wait(tmp_path):
    gate = threading.Event()
    with closing(Database(Settings(data_dir=tmp_path))) as database:
        await database.migrate()
        writers = [asyncio.create_task(database.write(lambda _: gate.wait())) for _ in range(20)]
        try:
            await asyncio.sleep(0)
            await database.ping()
            assert not any(writer.done() for writer in writers)
        finally:
            gate.set()
            await asyncio.gather(*writers)
