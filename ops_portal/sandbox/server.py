"""The sandbox over real HTTP, with its controls under /_sandbox."""

import asyncio
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import uvloop
from aiohttp import web

from ops_portal.sandbox.faults import Fault
from ops_portal.sandbox.wire import Request, Response, error
from ops_portal.sandbox.world import Sandbox


@contextmanager
def serving(sandbox: Sandbox, port: int = 0) -> Iterator[str]:
    """Serves on loopback from a thread, and gives the address."""

    async def answer(incoming: web.BaseRequest) -> web.Response:
        service, _, path = incoming.path.lstrip("/").partition("/")
        body = await incoming.read()
        request = Request(incoming.method, service, path, incoming.query, incoming.headers, body)
        response = _control(sandbox, request) if service == "_sandbox" else sandbox.handle(request)
        if delay := response.delay + sandbox.latency:
            await asyncio.sleep(delay)
        if response.hang_up and incoming.transport:
            incoming.transport.abort()
        return web.Response(
            status=response.status,
            body=response.encode(),
            headers={"Content-Type": "application/json", **response.headers},
        )

    async def start() -> web.ServerRunner:
        server = web.Server(answer, access_log=None, handler_cancellation=True)
        runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port, backlog=4096).start()
        return runner

    loop = uvloop.new_event_loop()
    runner = loop.run_until_complete(start())
    thread = threading.Thread(target=loop.run_forever, name="sandbox", daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def _control(sandbox: Sandbox, request: Request) -> Response:
    sandbox.land_delayed_calls()
    record = sandbox.record
    refunds = [refund for listed in record.refunds.values() for refund in listed]
    try:
        match request.method, request.path.split("/"):
            case "GET", ["record"]:
                return Response(
                    body={
                        "refunds": [asdict(refund) for refund in refunds],
                        "deeds": [asdict(deed) for done in record.deeds.values() for deed in done],
                        "calls": {"/".join(call): count for call, count in record.calls.items()},
                    }
                )
            case "POST", ["faults"]:
                fault = Fault.model_validate(request.json)
                if fault.service not in sandbox.endpoints:
                    raise ValueError(f"service must be one of {', '.join(sandbox.endpoints)}")
                sandbox.faults.append(fault)
            case "DELETE", ["faults"]:
                sandbox.faults.clear()
            case "POST", ["stages"]:
                sandbox.stages.update(request.json)
            case "POST", ["refunds"]:
                defaults = {"reference": None, "status": "succeeded", "created_at": sandbox.clock()}
                return Response(body=asdict(record.add_refund(**defaults | request.json)))
            case "POST", ["refunds", refund_id]:
                [refund] = (each for each in refunds if each.id == refund_id)
                refund.status = request.json["status"]
            case _:
                return error(404, "not_found")
    except (ValueError, KeyError, TypeError) as problem:
        return error(400, "bad_request", str(problem))
    return Response()


def as_toml(config: dict[str, Any], prefix: str = "") -> str:
    """For tables of plain values, which TOML spells as JSON does."""
    tables = {name: value for name, value in config.items() if isinstance(value, dict)}
    lines = [
        f"{name} = {json.dumps(value)}\n" for name, value in config.items() if name not in tables
    ]
    heading = f"[{prefix[:-1]}]\n" if lines and prefix else ""
    inner = (as_toml(table, f"{prefix}{name}.") for name, table in tables.items())
    return heading + "".join(lines) + "\n" * bool(lines) + "".join(inner)
