"""What the API takes. Each serializer validates to one of `refunds.requests`."""

from typing import Any

from rest_framework import serializers
from rest_framework.exceptions import ErrorDetail, ValidationError

from refunds.api.fields import (
    OPTIONAL,
    Amount,
    Choice,
    Currency,
    Flag,
    Id,
    Metadata,
    Moment,
    Strict,
    Text,
)
from refunds.models import Cause
from refunds.requests import Benefit, CancellationRequest, PartialRefundRequest, PaymentDetails

MAX_PAYMENTS = 20
MAX_BENEFITS = 50
MAX_BATCH = 500


def _invalid(field: str, message: str, code: str) -> ValidationError:
    return ValidationError({field: [ErrorDetail(message, code)]})


class ChargeSerializer(Strict):
    provider = Id(help_text="A name under [providers].")
    payment_id = Id(help_text="The provider's id for the payment.")
    amount = Amount(help_text="What was charged.")
    already_refunded = Amount(**OPTIONAL, help_text="What has gone back by other means.")
    label = Text(100, **OPTIONAL, help_text='For support, such as "Visa 4242".')  # type: ignore[assignment]

    def validate(self, attrs: dict[str, Any]) -> PaymentDetails:
        payment = PaymentDetails(**attrs)
        remaining = payment.amount - payment.already_refunded
        if remaining < 0:
            raise _invalid("already_refunded", "This is more than was charged.", "exceeds_payment")
        if (payment.refund_amount or 0) > remaining:
            raise _invalid("refund_amount", "This is more than remains.", "exceeds_payment")
        in_part = payment.already_refunded or payment.refund_amount not in (None, 0, payment.amount)
        if in_part and not payment.captured:
            raise _invalid("captured", "An uncaptured payment is voided whole.", "partial_void")
        return payment


class PaymentSerializer(ChargeSerializer):
    refund_amount = Amount(**OPTIONAL, help_text="Give back no more than this.")
    captured = Flag(**OPTIONAL, help_text="False voids the payment instead of refunding it.")


class BenefitSerializer(Strict):
    kind = Choice(["coupon", "points"])
    code = Id(**OPTIONAL)
    amount = Amount(help_text="Its worth in minor units: the voucher's, if it cannot be restored.")

    def validate(self, attrs: dict[str, Any]) -> Benefit:
        return Benefit(**attrs)


class RequestSerializer(Strict):
    order_id = Id()
    currency = Currency()
    reason = Text(500, **OPTIONAL)
    customer_phone = Text(40, **OPTIONAL)
    metadata = Metadata(**OPTIONAL, help_text="Up to 4 KB, echoed in the calls that we make.")


class CancellationSerializer(RequestSerializer):
    customer_id = Id()
    restaurant_id = Id()
    cause = Choice(Cause.values)
    food_total = Amount(help_text="What the restaurant would have been paid.")
    payments = serializers.ListSerializer[Any](
        child=PaymentSerializer(), max_length=MAX_PAYMENTS, help_text="Empty for a cash order."
    )
    courier_id = Id(**OPTIONAL)
    courier_fee = Amount(**OPTIONAL)
    benefits = serializers.ListSerializer[Any](
        child=BenefitSerializer(), max_length=MAX_BENEFITS, **OPTIONAL
    )
    wallet_consent = Flag(**OPTIONAL, help_text="The customer accepts wallet credit, if need be.")
    stage = Id(**OPTIONAL, help_text="The kitchen's last known stage.")
    cancelled_at = Moment(**OPTIONAL)
    restaurant_name = Text(200, **OPTIONAL)
    restaurant_phone = Text(40, **OPTIONAL)
    restaurant_service = Id(**OPTIONAL, allow_blank=False, help_text="The kitchen's POS vendor.")

    def validate(self, attrs: dict[str, Any]) -> CancellationRequest:
        payments = attrs["payments"] = tuple(attrs["payments"])
        attrs["benefits"] = tuple(attrs.get("benefits", ()))
        if len({payment.identity for payment in payments}) < len(payments):
            raise _invalid("payments", "One payment is listed twice.", "duplicate_payment")
        return CancellationRequest(**attrs)


class PartialRefundSerializer(RequestSerializer):
    request_id = Id(help_text="The caller's own id for this refund, unique within the order.")
    amount = Amount(min_value=1)
    payment = ChargeSerializer()
    customer_id = Id(**OPTIONAL)

    def validate(self, attrs: dict[str, Any]) -> PartialRefundRequest:
        return PartialRefundRequest(payments=(attrs.pop("payment"),), **attrs)


class Unvalidated(serializers.ListField):
    """Leaves the items to be validated one by one, and refuses a long list before any of that."""

    def run_child_validation(self, data: list[Any]) -> list[Any]:
        return data


class BatchSerializer(Strict):
    cancellations = Unvalidated(child=CancellationSerializer(), max_length=MAX_BATCH)
