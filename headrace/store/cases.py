"""The test cases of versions."""

import json
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from headrace.errors import ConflictError, NotFoundError
from headrace.store.database import Database
from headrace.store.tables import test_cases


class Cases:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def of(self, version_id: str) -> dict[str, dict[str, Any]]:
        query = select(test_cases.c.id, test_cases.c.body).filter_by(version=version_id).order_by(test_cases.c.id)
        return await self._database.read(
            lambda connection: {key: json.loads(body) for key, body in connection.execute(query)}
        )

    async def get(self, version_id: str, case_id: str) -> dict[str, Any]:
        if (found := (await self.of(version_id)).get(case_id)) is None:
            raise NotFoundError(f"there is no test case {case_id}")
        return found

    async def put(self, version_id: str, case_id: str, body: dict[str, Any], may_replace: bool) -> None:
        def work(connection: Connection) -> None:
            if (
                connection.execute(delete(test_cases).filter_by(version=version_id, id=case_id)).rowcount
                and not may_replace
            ):
                raise ConflictError(f"there is a test case {case_id} already")
            connection.execute(insert(test_cases).values(version=version_id, id=case_id, body=json.dumps(body)))

        await self._database.write(work)

    async def remove(self, version_id: str, case_id: str) -> None:
        chosen = delete(test_cases).filter_by(version=version_id, id=case_id)
        if not await self._database.write(lambda connection: connection.execute(chosen).rowcount):
            raise NotFoundError(f"there is no test case {case_id}")
