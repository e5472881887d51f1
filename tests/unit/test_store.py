from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from headrace.errors import HeadraceError
from headrace.settings import Settings
from headrace.store.database import Database
from headrace.store.tables import metadata


@pytest.fixture
async def database(tmp_path):
    with closing(Database(Settings(data_dir=tmp_path))) as opened:
        await opened.migrate()
        yield opened


async def test_the_migrations_build_todays_tables(database):
    await database.migrate()
    assert (
        await database.read(lambda connection: compare_metadata(MigrationContext.configure(connection), metadata)) == []
    )


async def test_a_newer_database_is_refused(database):
    await database.write(
        lambda connection: connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    )
    with pytest.raises(HeadraceError, match="newer than this Headrace"):
        await database.migrate()
