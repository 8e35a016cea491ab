"""A job for each step, so that each is retried and recorded by itself."""

import logging
import os

import procrastinate

from tests.benchmarks.peers import PATHS, call, main

logging.getLogger("procrastinate").setLevel(logging.ERROR)
connector = procrastinate.PsycopgConnector(
    conninfo=os.environ["DATABASE_URL"], min_size=2, max_size=2
)
app = procrastinate.App(connector=connector)
step = app.task(name="step")(call)


async def install():
    await app.open_async()
    await app.schema_manager.apply_schema_async()


async def enqueue(order_ids):
    await step.batch_defer_async(
        *({"order_id": each, "path": path} for each in order_ids for path in PATHS)
    )


async def work():
    async with app.open_async():
        await app.run_worker_async(concurrency=100)


main(install, enqueue, work)
