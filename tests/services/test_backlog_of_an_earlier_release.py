import asyncio
import sqlite3
from contextlib import closing

from temporalio.client import Client

from headrace.temporal import protocol
from tests.services.temporal import Temporal
from tests.support.server import Server
from tests.support.waiting import eventually


def test_work_that_waits_in_any_of_temporals_usual_partitions_is_taken_up(tmp_path):
    (data := tmp_path / "data").mkdir()
    names = [f"waiting-{number}" for number in range(30)]

    async def leave_work():
        client, tick = await Client.connect(temporal.address), {"integration": "gone", "trigger_id": "gone"}
        for name in names:
            await client.start_workflow(protocol.TICK_WORKFLOW, tick, id=name, task_queue="headrace")

    async def results(client):
        return await asyncio.wait_for(
            asyncio.gather(*(client.get_workflow_handle(name).result() for name in names)), 90
        )

    temporal = Temporal(data, ['history.transferProcessorUpdateAckInterval="100ms"'])
    temporal.start()
    try:
        asyncio.run(leave_work())
        # Until Temporal has noted that the work is in the queue, a restart would put it there anew.
        with closing(sqlite3.connect(data / "temporal.db")) as database:
            eventually(lambda: not database.execute("SELECT 1 FROM transfer_tasks").fetchall())
    finally:
        temporal.stop()
    with Server(tmp_path) as server:
        assert server.temporal(results) == [[]] * len(names)
