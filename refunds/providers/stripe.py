"""Stripe: keys that live a day, a paged list that keeps our reference, and signed webhooks."""

import hmac
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlencode

from pydantic import AliasPath, BaseModel, Field, SecretStr

from refunds.providers.amounts import MinorUnits
from refunds.providers.base import (
    CANNOT_RECEIVE,
    DAY,
    Capabilities,
    Credential,
    Event,
    HeaderValue,
    NotAuthentic,
    Provider,
    RefundRequest,
    RemoteRefund,
    RemoteStatus,
    Url,
    bearer,
    refusal,
    require_whole_void,
)
from refunds.providers.replies import LOW_BALANCE, Id, Text, Units, failure, parse, reading
from sagas.http import Http, Reply, unreadable
from sagas.states import CallFailed, Outcome, Reason, Verdict

API_VERSION = "2026-07-29.dahlia"
REFERENCE = "ops_portal_reference"  # Our key in a refund's metadata.
SIGNATURE_TOLERANCE = 300

# Stripe's docs list UGX both with and without decimals, a hundredfold difference.
UNITS = MinorUnits({"ISK": 2, "MGA": 0, "UGX": None})

STATUSES = {
    "succeeded": RemoteStatus.SUCCEEDED,
    "failed": RemoteStatus.FAILED,
    "canceled": RemoteStatus.FAILED,
}
DEAD_CARD = ("expired_or_canceled_card", "lost_or_stolen_card")
REFUSALS = (
    "amount_too_large",
    "charge_already_refunded",
    "charge_disputed",
    "charge_not_refundable",
    "payment_intent_unexpected_state",
    "refund_disputed_payment",
)


class Refund(BaseModel):
    id: Id
    amount: Units
    currency: Text
    status: Text | None
    payment_intent: Text | None = None
    charge: Text | None = None
    failure_reason: Text | None = None
    reference: Text | None = Field(None, validation_alias=AliasPath("metadata", REFERENCE))
    bank_reference: Text | None = Field(
        None, validation_alias=AliasPath("destination_details", "card", "reference")
    )

    def as_remote(self) -> RemoteRefund:
        return RemoteRefund(
            self.id,
            self.reference,
            UNITS.ours(self.amount, self.currency.upper()),
            self.currency.upper(),
            STATUSES.get(self.status or "", RemoteStatus.PENDING),
            CANNOT_RECEIVE if self.failure_reason in DEAD_CARD else self.failure_reason or "",
            self.bank_reference or "",
        )


class Page(BaseModel):
    data: list[Refund]
    has_more: bool


class PaymentIntent(BaseModel):
    id: Id
    amount: Units
    currency: Text
    status: Text

    def as_void(self, request: RefundRequest) -> RemoteRefund:
        """A payment is cancelled at most once, so whoever did it did what we came for."""
        currency = self.currency.upper()
        amount = UNITS.ours(self.amount, currency)
        return RemoteRefund(self.id, request.reference, amount, currency, RemoteStatus.SUCCEEDED)


class Webhook(BaseModel):
    subject: dict[str, Any] = Field({}, validation_alias=AliasPath("data", "object"))


class Stripe(Provider):
    url: Url = "https://api.stripe.com"
    secret_key: Credential
    webhook_secret: HeaderValue = SecretStr("")
    # For payments made directly on a connected account.
    account: str = Field("", pattern=r"^\w*$")
    rate: float | None = Field(25, ge=0.1, le=1_000_000)

    def capabilities(self) -> Capabilities:
        return Capabilities(key_lifetime=DAY, lookup="reference", caps_refunds=True)

    async def refund(self, request: RefundRequest, http: Http) -> RemoteRefund:
        if not request.captured:
            return await self._cancel(request, http)
        form = _payment(request) | {
            "amount": str(UNITS.theirs(request)),
            f"metadata[{REFERENCE}]": request.reference,
        }
        body = await self._call("refunds", form, http, request.idempotency_key)
        with reading():
            return Refund.model_validate(body).as_remote()

    async def _cancel(self, request: RefundRequest, http: Http) -> RemoteRefund:
        require_whole_void(request)
        if "charge" in _payment(request):
            raise refusal("void_not_supported", "A void needs the PaymentIntent's id.")
        body = await self._call(f"{_intent(request)}/cancel", {}, http, request.idempotency_key)
        with reading():
            if (intent := PaymentIntent.model_validate(body)).status != "canceled":
                raise ValueError(f"the payment is {intent.status}")
            return intent.as_void(request)

    async def list_refunds(self, request: RefundRequest, http: Http) -> list[RemoteRefund]:
        query = _payment(request) | {"limit": "100"}
        if not request.captured and "payment_intent" in query:
            intent = parse(PaymentIntent, await self._call(_intent(request), {}, http))
            with reading(Reason.SETUP):
                return [intent.as_void(request)] if intent.status == "canceled" else []
        refunds: dict[str, Refund] = {}
        while True:
            page = parse(Page, await self._call("refunds", query, http))
            if page.has_more and (not page.data or page.data[-1].id in refunds):
                raise unreadable("the list's pages do not move")
            refunds |= {refund.id: refund for refund in page.data}
            if not page.has_more:
                with reading(Reason.SETUP):
                    return [refund.as_remote() for refund in refunds.values()]
            query["starting_after"] = page.data[-1].id

    def read_webhook(self, headers: Mapping[str, str], body: bytes, now: datetime) -> list[Event]:
        self._verify(headers.get("Stripe-Signature", ""), body, now)
        subject = Webhook.model_validate_json(body).subject
        if subject.get("object") != "refund":
            return []
        refund = Refund.model_validate(subject)
        payment_ids = [each for each in (refund.payment_intent, refund.charge) if each]
        return [Event(payment_ids, refund.as_remote())]

    def _verify(self, header: str, body: bytes, now: datetime) -> None:
        if not self.webhook_secret:
            raise NotAuthentic("webhook_secret is not set")
        items = [item.strip().partition("=") for item in header.split(",")]
        stamp = next((value for name, _, value in items if name == "t"), "")
        key = self.webhook_secret.get_secret_value().encode()
        expected = hmac.digest(key, f"{stamp}.".encode() + body, "sha256").hex().encode()
        offered = (value.encode() for name, _, value in items if name == "v1")
        if not any(hmac.compare_digest(each, expected) for each in offered):
            raise NotAuthentic("the signature does not match")
        if not stamp.isdecimal() or abs(now.timestamp() - int(stamp)) > SIGNATURE_TOLERANCE:
            raise NotAuthentic("the signature is out of date")

    async def check(self, http: Http) -> list[str]:
        parse(Page, await self._call("refunds", {"limit": "1"}, http))
        advice = []
        if "_test_" in self.secret_key.get_secret_value():
            advice.append("This is a test key: it cannot see live payments.")
        if not self.webhook_secret:
            advice.append("Set webhook_secret, or a late failure can go unseen for days.")
        return advice

    async def _call(
        self, path: str, fields: dict[str, str], http: Http, key: str | None = None
    ) -> dict[str, Any] | None:
        """A POST if there is a `key`, and else a GET."""
        url, encoded = f"{self.url}/v1/{path}", urlencode(fields)
        headers = bearer(self.secret_key) | {"Stripe-Version": API_VERSION}
        if self.account:
            headers["Stripe-Account"] = self.account
        if key:
            headers["Idempotency-Key"] = key
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            method, body = "POST", encoded.encode()
        else:
            method, body, url = "GET", None, f"{url}?{encoded}".rstrip("?")
        reply = await http.request(method, url, headers=headers, body=body, timeout=self.timeout)
        if reply.status != 200:
            raise _failure(reply)
        return reply.json()


def _payment(request: RefundRequest) -> dict[str, str]:
    is_charge = request.payment_id.startswith(("ch_", "py_"))
    return {"charge" if is_charge else "payment_intent": request.payment_id}


def _intent(request: RefundRequest) -> str:
    return f"payment_intents/{quote(request.payment_id, safe='')}"


def _failure(reply: Reply) -> CallFailed:
    error = (reply.json() or {}).get("error")
    error = error if isinstance(error, dict) else {}
    code, known = error.get("code"), None
    if reply.status == 424 or reply.status >= 500:
        # Only a replay proves that this error is stored, and that the key can bring no other.
        replayed = reply.headers.get("Idempotent-Replayed") == "true"
        known = Outcome(Verdict.UNKNOWN, key_spent=replayed)
    elif error.get("type") == "idempotency_error" and reply.status == 400:
        # Another request has run under our key, and may have paid.
        known = Outcome(Verdict.UNKNOWN, "key used for another request", attention=Reason.SETUP)
    elif code == "resource_missing":
        known = Outcome(Verdict.BROKEN, "no such payment", attention=Reason.SETUP, key_spent=True)
    elif code == "balance_insufficient":
        known = replace(LOW_BALANCE, key_spent=True)
    elif code in REFUSALS or error.get("param") == "amount":
        known = Outcome(Verdict.REFUSED)
    elif reply.status == 400:
        known = Outcome(Verdict.BROKEN, key_spent=True)
    return failure(reply, code, error.get("message"), known)
