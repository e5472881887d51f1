"""The same work as a DBOS workflow, behind FastAPI. Arguments: port, the SQLite file, the stub's URL."""

import sqlite3
import sys
from contextlib import closing

import urllib3
import uvicorn
from dbos import DBOS
from fastapi import FastAPI

from benchmarks.speed.work import CALLS, STEPS

app = FastAPI()
http = urllib3.PoolManager(maxsize=40)


@DBOS.step()
def add_one(n: int) -> int:
    return n + 1


@DBOS.step()
def call_stub(n: int) -> int:
    return http.request("POST", f"{sys.argv[3]}/add", json=n).json()


@DBOS.workflow()
def run_chain(n: int, calls: tuple[int, ...]) -> int:
    for place in range(STEPS):
        n = call_stub(n) if place in calls else add_one(n)
    return n


@app.post("/{work}")
def fire(work: str, inputs: dict[str, int]) -> dict[str, dict[str, int]]:
    return {"outputs": {"n": run_chain(inputs["n"], CALLS[work])}}


if __name__ == "__main__":
    with closing(sqlite3.connect(sys.argv[2])) as database:
        database.execute("PRAGMA journal_mode = WAL")
    DBOS(config={"name": "rival", "system_database_url": f"sqlite:///{sys.argv[2]}", "log_level": "ERROR"})
    DBOS.launch()
    uvicorn.run(app, port=int(sys.argv[1]), log_level="warning")
