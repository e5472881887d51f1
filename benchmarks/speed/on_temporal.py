"""The workflows written by hand, behind FastAPI. Arguments: port, Temporal's address, the stub's URL."""

import asyncio
import sys
import uuid

import aiohttp
import uvicorn
from fastapi import FastAPI
from temporalio import activity
from temporalio.client import Client
from temporalio.worker import Worker

from benchmarks.speed.temporal_workflows import Empty, HandWritten, Skeleton
from benchmarks.speed.work import CALLS, STEPS

_QUEUE = "rivals"


async def serve(port: int, temporal_address: str, stub_url: str) -> None:
    client, app = await Client.connect(temporal_address), FastAPI()
    # All get the eager start that Headrace uses.
    options = {"task_queue": _QUEUE, "request_eager_start": True}

    @activity.defn
    async def add_one(n: int) -> int:
        return n + 1

    @activity.defn
    async def add(n: int, amount: int) -> int:
        return n + amount

    @activity.defn
    async def call_stub(n: int) -> int:
        async with http.post(f"{stub_url}/add", json=n, raise_for_status=True) as reply:
            return await reply.json()

    @app.post("/empty")
    async def empty(inputs: dict[str, int]) -> dict[str, dict[str, int]]:
        return {"outputs": {"n": await client.execute_workflow(Empty.run, inputs["n"], id=uuid.uuid4().hex, **options)}}

    @app.post("/{shape}/{work}")
    async def chain(shape: str, work: str, inputs: dict[str, int]) -> dict[str, dict[str, int]]:
        args = [inputs["n"], STEPS, CALLS[work]]
        return {"outputs": {"n": await client.execute_workflow(shape, args=args, id=uuid.uuid4().hex, **options)}}

    workflows, activities = [HandWritten, Skeleton, Empty], [add_one, add, call_stub]
    worker = Worker(client, task_queue=_QUEUE, workflows=workflows, activities=activities)
    async with aiohttp.ClientSession() as http, worker:
        await uvicorn.Server(uvicorn.Config(app, port=port, log_level="warning")).serve()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), *sys.argv[2:]))
