"""What the API answers."""

from datetime import UTC
from typing import Any

from rest_framework import serializers

from refunds.compensation.models import Payee
from refunds.models import Refund

ORDER_STATES = ["running", "stuck", "completed", "withdrawn"]
STEP_STATES = ["pending", "running", "unknown", "done", "failed", "compensated", "skipped"]


def moment() -> serializers.DateTimeField:
    return serializers.DateTimeField(default_timezone=UTC, allow_null=True)


class CustomerSerializer(serializers.Serializer[Any]):
    """All that a customer may be shown."""

    cancelled = serializers.BooleanField()
    currency = serializers.CharField()
    refund_amount = serializers.IntegerField()
    refund_status = serializers.ChoiceField(["promised", "paid", "none"])
    promised_at = moment()
    refund_due_by = moment()


class StepSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    service = serializers.CharField()
    state = serializers.ChoiceField(STEP_STATES)
    attempts = serializers.IntegerField(help_text="Sends so far. Lookups do not count.")
    next_wake_at = moment()
    last_error = serializers.CharField(allow_null=True)
    needs_person = serializers.CharField(allow_null=True, help_text="Why, if it does.")


class RefundSerializer(serializers.Serializer[Any]):
    provider = serializers.CharField()
    payment_id = serializers.CharField()
    reference = serializers.CharField()
    amount = serializers.IntegerField()
    status = serializers.ChoiceField(Refund.Status.values)
    provider_refund_id = serializers.CharField(allow_null=True)


class AccrualSerializer(serializers.Serializer[Any]):
    payee = serializers.ChoiceField(Payee.values)
    payee_id = serializers.CharField()
    amount = serializers.IntegerField()
    currency = serializers.CharField()
    stage = serializers.CharField(allow_blank=True)


class OrderStatusSerializer(serializers.Serializer[Any]):
    order_id = serializers.CharField()
    state = serializers.ChoiceField(ORDER_STATES)
    customer = CustomerSerializer()
    steps = StepSerializer(many=True)
    refunds = RefundSerializer(many=True)
    accruals = AccrualSerializer(many=True)


class ErrorSerializer(serializers.Serializer[Any]):
    code = serializers.CharField(help_text="Stable; listed in docs/api.md.")
    detail = serializers.CharField()
    attr = serializers.CharField(allow_null=True, allow_blank=True, help_text="The field at fault.")


class ProblemSerializer(serializers.Serializer[Any]):
    type = serializers.ChoiceField(["validation_error", "client_error", "server_error"])
    errors = ErrorSerializer(many=True)  # type: ignore[assignment]


class BatchResultSerializer(serializers.Serializer[Any]):
    order_id = serializers.CharField(allow_null=True, allow_blank=True)
    status = serializers.IntegerField(help_text="What the item would have got by itself.")
    errors = ErrorSerializer(many=True, required=False)  # type: ignore[assignment]


class BatchResultsSerializer(serializers.Serializer[Any]):
    results = BatchResultSerializer(many=True)
