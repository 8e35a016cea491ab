"""A provider, or a company's own gateway, that speaks the plain protocol of docs/providers.md."""

import json
from typing import Annotated, Any
from urllib.parse import urlencode

from pydantic import BaseModel, Field, SecretStr

from refunds.providers.base import (
    NO_SUCH_PAYMENT,
    Capabilities,
    HeaderValue,
    Lookup,
    Provider,
    RefundRequest,
    RemoteRefund,
    RemoteStatus,
    Url,
    bearer,
)
from refunds.providers.replies import Id, Shape, Text, Units, parse
from sagas.config import Seconds
from sagas.http import Http, Reply, classify, unreadable
from sagas.states import CallFailed, Verdict


class Refund(BaseModel):
    id: Id
    reference: Text | None = None
    payment_id: Text
    amount: Units
    currency: Text
    status: RemoteStatus
    code: Text | None = None
    bank_reference: Text | None = None

    def as_remote(self) -> RemoteRefund:
        return RemoteRefund(
            self.id,
            self.reference,
            self.amount,
            self.currency.upper(),
            self.status,
            self.code or "",
            self.bank_reference or "",
        )


class Page(BaseModel):
    data: list[Refund]
    next_cursor: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None


class HttpProvider(Provider):
    url: Url
    token: HeaderValue = SecretStr("")
    # No defaults: a guess here is how customers get paid twice.
    idempotency_keys: bool
    lookup: Lookup
    key_lifetime: Seconds = 86400
    caps_refunds: bool = False

    def capabilities(self) -> Capabilities:
        lifetime = self.key_lifetime if self.idempotency_keys else None
        return Capabilities(lifetime, self.lookup, self.caps_refunds)

    async def refund(self, request: RefundRequest, http: Http) -> RemoteRefund:
        body: dict[str, Any] = {
            "reference": request.reference,
            "order_id": request.order_id,
            "payment_id": request.payment_id,
            "amount": request.amount,
            "currency": request.currency,
        }
        if request.customer_id:
            body["customer_id"] = request.customer_id
        if request.metadata:
            body["metadata"] = request.metadata
        reply = await http.request(
            "POST",
            f"{self.url}/{'refunds' if request.captured else 'voids'}",
            headers={
                "Content-Type": "application/json",
                "Idempotency-Key": request.idempotency_key,
                **bearer(self.token),
            },
            body=json.dumps(body, sort_keys=True).encode(),
            timeout=self.timeout,
        )
        refund = _parse(Refund, reply)
        if refund.payment_id != request.payment_id:
            raise unreadable("the reply is about another payment")
        return refund.as_remote()

    async def list_refunds(self, request: RefundRequest, http: Http) -> list[RemoteRefund]:
        refunds: dict[str, RemoteRefund] = {}
        query = {"payment_id": request.payment_id}
        while True:
            page = _parse(Page, await self._get(query, http))
            for refund in page.data:
                if refund.payment_id != request.payment_id:
                    raise unreadable("the list holds another payment's refund")
                if self.lookup == "reference" and "reference" not in refund.model_fields_set:
                    raise unreadable("a listed refund has no reference field")
                refunds[refund.id] = refund.as_remote()
            if not page.next_cursor:
                return list(refunds.values())
            if page.next_cursor == query.get("cursor"):
                raise unreadable("the list's cursor does not move")
            query["cursor"] = page.next_cursor

    async def check(self, http: Http) -> list[str]:
        reply = await self._get({"payment_id": NO_SUCH_PAYMENT}, http)
        if self.lookup == "none" and reply.status in (404, 405):
            return ["It answers, but without a lookup no call can try the token."]
        _parse(Page, reply)
        return []

    async def _get(self, query: dict[str, str], http: Http) -> Reply:
        url = f"{self.url}/refunds?{urlencode(query)}"
        return await http.request(
            "GET", url, headers=bearer(self.token), body=None, timeout=self.timeout
        )


def _parse(shape: type[Shape], reply: Reply) -> Shape:
    outcome = classify(reply)
    if outcome.verdict != Verdict.DONE:
        raise CallFailed(outcome)
    return parse(shape, outcome.data)
