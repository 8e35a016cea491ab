"""The HTTP client that all steps share, and what its replies mean."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from email.utils import parsedate_to_datetime
from typing import Any, Protocol

import aiohttp

from sagas.states import CallFailed, Outcome, Verdict

MAX_REPLY_BYTES = 2 * 1024 * 1024
# A wild Retry-After must not put a refund to sleep for good.
MAX_RETRY_AFTER = 86400
# Below the 5 s at which many servers drop an idle connection: a send on a dropped one is unknown.
KEEP_ALIVE = 4


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes

    def json(self) -> dict[str, Any] | None:
        """The body as a JSON object, or None if it is something else. Fractions are `Decimal`s."""
        try:
            parsed = _decode(self.body.decode("utf-8-sig") or "{}")
        except (ValueError, ArithmeticError, RecursionError):
            return None
        return parsed if isinstance(parsed, dict) else None

    def retry_after(self) -> float:
        value = self.headers.get("Retry-After", "")
        try:
            wait = float(value)
        except ValueError:
            try:
                wait = (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
            except (ValueError, TypeError):
                return 0
        return min(wait, MAX_RETRY_AFTER) if wait > 0 else 0


_decode = json.JSONDecoder(parse_float=Decimal).decode


class Http(Protocol):
    async def request(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str],
        body: bytes | None,
        timeout: float,
    ) -> Reply:
        """Makes one request, and never repeats a POST. Raises `CallFailed` if no reply comes."""


class Client:
    """`Http` over aiohttp. Make it and use it on one event loop."""

    def __init__(self) -> None:
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def request(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str],
        body: bytes | None,
        timeout: float,
    ) -> Reply:
        # Only a connect timeout shorter than the total one can be told from a lost reply.
        limit = aiohttp.ClientTimeout(
            total=timeout, connect=timeout / 2, ceil_threshold=timeout + 1
        )
        try:
            async with self.session.request(
                method, url, headers=headers, data=body, timeout=limit, allow_redirects=False
            ) as response:
                return Reply(response.status, response.headers, await _read(response))
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise CallFailed(
                Outcome(Verdict.NOT_DONE, "no connection", root_cause(error))
            ) from error
        except TimeoutError as error:
            raise CallFailed(Outcome(Verdict.UNKNOWN, "timeout")) from error
        except (aiohttp.ClientError, OSError) as error:
            raise CallFailed(
                Outcome(Verdict.UNKNOWN, "connection broke", root_cause(error))
            ) from error

    async def close(self) -> None:
        await self.session.close()


async def _read(response: aiohttp.ClientResponse) -> bytes:
    body = b""
    while chunk := await response.content.readany():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise CallFailed(Outcome(Verdict.UNKNOWN, "reply too large"))
    return body


def root_cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return f"{type(error).__name__}: {error}"


def verdict_of(status: int) -> Verdict:
    if 200 <= status < 300:
        return Verdict.DONE
    if status == 429:
        return Verdict.NOT_DONE
    if status in (408, 409) or status >= 500:
        return Verdict.UNKNOWN
    if status in (402, 422):
        return Verdict.REFUSED
    return Verdict.BROKEN


def classify(reply: Reply) -> Outcome:
    """The outcome that a reply's status stands for, with its JSON body as `data`."""
    verdict, body = verdict_of(reply.status), reply.json()
    if verdict == Verdict.DONE:
        return Outcome(verdict, data=body)
    body = body or {}
    code = str(body.get("code") or "")
    return Outcome(
        verdict,
        error=f"HTTP {reply.status} {code}".strip(),
        detail=str(body.get("message") or ""),
        code=code,
        data=body,
        retry_after=reply.retry_after(),
    )


def unreadable(detail: str) -> CallFailed:
    """For a success whose body makes no sense: the service may well have acted."""
    return CallFailed(Outcome(Verdict.UNKNOWN, "unreadable reply", detail))
