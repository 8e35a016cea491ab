"""Adyen: keys that live a week and no lookup. A reply says only "received"; webhooks decide."""

import base64
import hmac
import json
import logging
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Literal
from urllib.parse import quote

from pydantic import AfterValidator, AliasPath, BaseModel, Field, SecretStr, ValidationError

from refunds.providers.amounts import MinorUnits
from refunds.providers.base import (
    DAY,
    Capabilities,
    Credential,
    Event,
    NotAuthentic,
    Provider,
    RefundRequest,
    RemoteRefund,
    RemoteStatus,
    Url,
    require_whole_void,
)
from refunds.providers.replies import CamelCase, Id, Text, Units, failure, parse, reading
from sagas.http import Http
from sagas.states import Outcome, Verdict

logger = logging.getLogger(__name__)

UNITS = MinorUnits({"CLP": 2, "CVE": 0, "IDR": 0, "ISK": 2})
STILL_RUNNING = "704"

# By event code and `success`, which says that the event happened, be it a failure.
STATUSES = {
    ("REFUND", "true"): RemoteStatus.SUCCEEDED,
    ("REFUND", "false"): RemoteStatus.FAILED,
    ("CANCEL_OR_REFUND", "true"): RemoteStatus.SUCCEEDED,
    ("CANCEL_OR_REFUND", "false"): RemoteStatus.FAILED,
    ("POSTPONED_REFUND", "true"): RemoteStatus.PENDING,
    ("REFUND_FAILED", "true"): RemoteStatus.FAILED,
    ("REFUNDED_REVERSED", "true"): RemoteStatus.FAILED,
}


def _hexadecimal(secret: SecretStr) -> SecretStr:
    try:
        is_blank = not bytes.fromhex(secret.get_secret_value())
    except ValueError:
        raise ValueError("an HMAC key is hexadecimal") from None
    return SecretStr("") if is_blank else secret


HmacKey = Annotated[SecretStr, AfterValidator(_hexadecimal)]


class Amount(BaseModel):
    value: Units
    currency: Text


class Receipt(CamelCase):
    psp_reference: Id
    payment_psp_reference: Id
    status: Literal["received"]
    amount: Amount | None = None  # A reversal's has none.


class Item(CamelCase):
    """Any event at all, since each must pass the signature check and be acknowledged."""

    psp_reference: str | None = None
    original_reference: str | None = None
    merchant_account_code: str | None = None
    merchant_reference: str | None = None
    value: int | None = Field(None, validation_alias=AliasPath("amount", "value"))
    currency: str | None = Field(None, validation_alias=AliasPath("amount", "currency"))
    event_code: str
    success: str
    # The rest is not signed, and so decides nothing.
    reason: str | None = None
    signature: str = Field("", validation_alias=AliasPath("additionalData", "hmacSignature"))

    def is_signed_with(self, key: SecretStr) -> bool:
        signed = self.model_dump(exclude={"reason", "signature"}).values()
        text = ":".join("" if value is None else str(value) for value in signed)
        digest = hmac.digest(bytes.fromhex(key.get_secret_value()), text.encode(), "sha256")
        return hmac.compare_digest(base64.b64encode(digest), self.signature.encode())

    def as_event(self, status: RemoteStatus) -> Event:
        if not (self.psp_reference and self.original_reference and self.currency):
            raise ValueError("a reference or the amount is missing")
        refund = RemoteRefund(
            self.psp_reference,
            self.merchant_reference,
            UNITS.ours(self.value or 0, self.currency),
            self.currency,
            status,
            f"({self.reason or self.event_code})" if status == RemoteStatus.FAILED else "",
        )
        return Event([self.original_reference], refund)


class Wrapper(BaseModel):
    item: Item = Field(validation_alias="NotificationRequestItem")


class Webhook(CamelCase):
    notification_items: list[Wrapper] = Field(min_length=1)


class Adyen(Provider):
    url: Url  # Each company has a live address of its own.
    api_key: Credential
    merchant_account: Id
    webhook_secret: HmacKey = SecretStr("")
    # Events that were queued before a change of key keep their old signature.
    previous_webhook_secret: HmacKey = SecretStr("")

    def capabilities(self) -> Capabilities:
        return Capabilities(key_lifetime=7 * DAY, lookup="none", caps_refunds=True)

    async def refund(self, request: RefundRequest, http: Http) -> RemoteRefund:
        body: dict[str, Any] = {"reference": request.reference}
        if request.captured:
            body["amount"] = {"currency": request.currency, "value": UNITS.theirs(request)}
        else:
            require_whole_void(request)
        call = "refunds" if request.captured else "reversals"
        path = f"payments/{quote(request.payment_id, safe='')}/{call}"
        key = {"Idempotency-Key": request.idempotency_key}
        receipt = parse(Receipt, await self._post(path, body, key, http))
        with reading():
            if receipt.payment_psp_reference != request.payment_id:
                raise ValueError("the reply is about another payment")
            amount, currency = request.amount, request.currency
            if taken := receipt.amount:
                amount, currency = UNITS.ours(taken.value, taken.currency), taken.currency
        return RemoteRefund(
            receipt.psp_reference, request.reference, amount, currency, RemoteStatus.PENDING
        )

    def read_webhook(self, headers: Mapping[str, str], body: bytes, now: datetime) -> list[Event]:
        keys = [key for key in (self.webhook_secret, self.previous_webhook_secret) if key]
        if not keys:
            raise NotAuthentic("webhook_secret is not set")
        try:
            items = [each.item for each in Webhook.model_validate_json(body).notification_items]
        except ValidationError:
            raise NotAuthentic("the body is not a standard webhook in JSON") from None
        if not all(any(item.is_signed_with(key) for key in keys) for item in items):
            raise NotAuthentic("the signature does not match")
        events = []
        for item in items:
            if status := STATUSES.get((item.event_code, item.success)):
                try:
                    events.append(item.as_event(status))
                except ValueError as error:
                    logger.error("Adyen's event %r cannot be read: %s", item.psp_reference, error)
        return events

    async def check(self, http: Http) -> list[str]:
        await self._post("paymentMethods", {}, {}, http)
        if self.webhook_secret:
            return []
        return ["Set webhook_secret: without Adyen's webhooks no refund is ever confirmed."]

    async def _post(
        self, path: str, body: dict[str, Any], headers: dict[str, str], http: Http
    ) -> dict[str, Any] | None:
        reply = await http.request(
            "POST",
            f"{self.url}/{path}",
            headers=headers
            | {"Content-Type": "application/json", "X-API-Key": self.api_key.get_secret_value()},
            body=json.dumps(body | {"merchantAccount": self.merchant_account}).encode(),
            timeout=self.timeout,
        )
        if reply.status in (200, 201):
            return reply.json()
        error, known = reply.json() or {}, None
        if str(error.get("errorCode")) == STILL_RUNNING:  # It can come as a 422.
            known = Outcome(Verdict.UNKNOWN)
        elif reply.headers.get("transient-error") == "true" and reply.status < 500:
            known = Outcome(Verdict.NOT_DONE)
        raise failure(reply, error.get("errorCode"), error.get("message"), known)
