"""The same five calls on other engines. Each module runs as `python -m ... enqueue N` or `work`."""

import functools
import os
import sys
import time

import aiohttp
import uvloop

PATHS = ["order/cancel", "keyed/refunds", "restaurant/stop", "courier/release", "campaign/restore"]


@functools.cache
def session():
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))


async def call(order_id, path):
    body = dict.fromkeys(["order_id", "payment_id", "reference"], order_id)
    async with session().post(
        f"{os.environ['SANDBOX_URL']}/{path}",
        json=body | {"amount": 45500, "currency": "TRY"},
        headers={"Idempotency-Key": f"{order_id}/{path}"},
        raise_for_status=True,
    ) as reply:
        return await reply.json()


def main(install, enqueue, work):
    """`enqueue` prints how many sagas it stored a second."""

    async def timed(count):
        await install()
        started = time.monotonic()
        await enqueue([f"order-{number}" for number in range(count)])
        print(count / (time.monotonic() - started), flush=True)
        os._exit(0)

    uvloop.run(timed(int(sys.argv[2])) if sys.argv[1] == "enqueue" else work())
