"""A job for each step, on a bare queue that keeps no saga."""

import os

import asyncpg
from pgqueuer import AsyncpgDriver, Queries, QueueManager

from tests.benchmarks.peers import PATHS, call, main


async def connect():
    return Queries(AsyncpgDriver(await asyncpg.connect(os.environ["DATABASE_URL"])))


async def install():
    await (await connect()).install()


async def enqueue(order_ids):
    jobs = [f"{each} {path}".encode() for each in order_ids for path in PATHS]
    await (await connect()).enqueue(["step"] * len(jobs), jobs, [0] * len(jobs))


async def work():
    manager = QueueManager(await connect())

    @manager.entrypoint("step")
    async def step(job):
        await call(*job.payload.decode().split())

    await manager.run(batch_size=100, max_concurrent_tasks=1000)


main(install, enqueue, work)
