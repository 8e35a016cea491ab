"""The accruals feed, for a settlement system."""

from datetime import UTC
from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from refunds.api.models import Scope
from refunds.api.responses import AccrualSerializer
from refunds.api.views import BAD_REQUEST, KEY_PROBLEMS
from refunds.compensation import feed
from refunds.compensation.models import Accrual
from refunds.models import Cause


class LedgerEntrySerializer(AccrualSerializer):
    id = serializers.IntegerField()
    order_id = serializers.CharField()
    kind = serializers.ChoiceField(Accrual.Kind.values)
    cause = serializers.ChoiceField(Cause.values)
    base = serializers.IntegerField()
    percent = serializers.DecimalField(5, 2, allow_null=True)
    recorded_at = serializers.DateTimeField(default_timezone=UTC)


class LedgerPageSerializer(serializers.Serializer[Any]):
    data = LedgerEntrySerializer(many=True)  # type: ignore[assignment]
    next_cursor = serializers.CharField(allow_blank=True, help_text="Keep it for the next call.")
    has_more = serializers.BooleanField()


class Accruals(APIView):
    scope = Scope.ACCRUALS

    @extend_schema(
        operation_id="list_accruals",
        parameters=[OpenApiParameter("cursor", description="Leave it out to start at the first.")],
        responses={200: LedgerPageSerializer, **BAD_REQUEST, **KEY_PROBLEMS},
    )
    def get(self, request: Request) -> Response:
        """Every ledger entry exactly once, corrections included. A held one comes once released."""
        try:
            page = feed.read(request.query_params.get("cursor", ""))
        except feed.UnknownCursor:
            problem = "This ledger did not give out that cursor."
            raise serializers.ValidationError({"cursor": [problem]}, "unknown_cursor") from None
        return Response(LedgerPageSerializer().to_representation(page))
