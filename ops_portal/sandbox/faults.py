from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ops_portal.sandbox.wire import Response

Effect = Literal["none", "done", "pending", "failed"]


class Fault(BaseModel):
    """Which calls go wrong, what the service does with them, and what the caller gets back."""

    model_config = ConfigDict(extra="forbid")

    service: str
    # A service's path, such as "stop"; at a provider "send" or "look". Left out: every call.
    call: str | None = None
    # An order id at a service, a payment id at a provider. Left out: all of them.
    subject: str | None = None
    rate: float = Field(1, ge=0, le=1)
    times: int | None = Field(None, ge=0)

    # Whether it acts all the same. At a provider, "pending" and "failed" are the refund's status.
    effect: Effect = "none"
    lands_after: float = Field(0, ge=0)

    # These replace the true reply.
    status: int | None = Field(None, ge=200, le=599)
    body: Any = None
    headers: dict[str, str] = {}
    hang_up: bool = False
    delay: float = Field(0, ge=0)

    def matches(self, service: str, call: str, subject: str) -> bool:
        return (
            self.service == service
            and self.call in (None, call)
            and self.subject in (None, subject)
            and self.times != 0
        )

    def reply(self, true_reply: Response | None) -> Response:
        reply = true_reply or Response(503)
        if self.status:
            reply = Response(self.status)
        body = self.body.encode() if isinstance(self.body, str) else self.body
        return Response(
            reply.status,
            reply.body if body is None else body,
            reply.headers | self.headers,
            self.delay,
            self.hang_up or reply.hang_up,
        )
