"""A workflow for each saga, with five checkpointed steps side by side."""

import asyncio
import os

from dbos import DBOS

from tests.benchmarks.peers import PATHS, call, main

step = DBOS.step()(call)


@DBOS.workflow()
async def cancel(order_id):
    await asyncio.gather(*(step(order_id, path) for path in PATHS))


def launch(queues):
    DBOS(
        config={
            "name": "bench",
            "system_database_url": os.environ["DATABASE_URL"],
            "application_version": "1",
            "executor_id": str(os.getpid()),
            "max_executor_threads": 4,
            "log_level": "ERROR",
        }
    )
    DBOS.listen_queues(queues)
    DBOS.launch()


async def install():
    launch([])
    await DBOS.register_queue_async("sagas", worker_concurrency=50, polling_interval_sec=0.05)


async def enqueue(order_ids):
    await asyncio.gather(
        *(DBOS.enqueue_workflow_async("sagas", cancel, each) for each in order_ids)
    )


async def work():
    launch(["sagas"])
    await asyncio.Event().wait()


main(install, enqueue, work)
