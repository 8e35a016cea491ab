"""The real client against the sandbox's real server."""

import asyncio
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from ops_portal.sandbox import Sandbox
from ops_portal.sandbox.server import serving
from sagas.http import Client, Reply, classify
from sagas.states import CallFailed
from tests.site import free_port


def post(url, timeout=20):
    async def call():
        client = Client()
        try:
            headers = {"Idempotency-Key": "k"}
            return classify(
                await client.request("POST", url, headers=headers, body=b"{}", timeout=timeout)
            )
        except CallFailed as failure:
            return failure.outcome
        finally:
            await client.close()

    return asyncio.run(call())


@pytest.mark.parametrize(
    ("fault", "verdict", "error"),
    [
        ({"effect": "done"}, "done", ""),
        ({"hang_up": True}, "unknown", "connection broke"),
        ({"delay": 60}, "unknown", "timeout"),
        ({"status": 200, "body": "x" * 3_000_000}, "unknown", "reply too large"),
        ({"status": 307, "headers": {"Location": "/courier/release"}}, "broken", "HTTP 307"),
        ({"status": 429}, "not_done", "HTTP 429"),
        ({"status": 402, "body": {"code": "no"}}, "refused", "HTTP 402 no"),
        ({"status": 500, "body": "[" * 100_000}, "unknown", "HTTP 500"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_each_ending_has_its_verdict_and_a_post_goes_once(fault, verdict, error):
    sandbox = Sandbox()
    sandbox.fail("courier", **fault)
    with serving(sandbox) as url:
        outcome = post(f"{url}/courier/release", timeout=1 if "delay" in fault else 20)
    assert (outcome.verdict, outcome.error) == (verdict, error)
    assert sandbox.record.calls["courier", "release"] == 1


def test_a_call_that_never_connected_is_not_done_and_keeps_its_root_cause():
    outcome = post(f"http://127.0.0.1:{free_port()}/")
    assert (outcome.verdict, outcome.error) == ("not_done", "no connection")
    assert outcome.detail.startswith("ConnectionRefusedError")


def test_retry_after_is_seconds_or_a_date_and_at_most_a_day():
    in_an_hour = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    expected = {"7": 7, "-1": 0, "nan": 0, "soon": 0, "1e99": 86400, in_an_hour: 3600}
    for text, seconds in expected.items():
        wait = Reply(429, {"Retry-After": text}, b"").retry_after()
        assert wait == pytest.approx(seconds, rel=0.05)
