"""A forgotten migration shows here, with no database server. The store's other tests are in tests/services."""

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
