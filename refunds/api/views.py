from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import OpenApiResponse, extend_schema
from drf_standardized_errors.formatter import flatten_errors
from rest_framework import status
from rest_framework.exceptions import APIException, ErrorDetail, NotFound, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from refunds import intake
from refunds.api.models import Scope
from refunds.api.parsing import read_json
from refunds.api.requests import BatchSerializer, CancellationSerializer, PartialRefundSerializer
from refunds.api.responses import BatchResultsSerializer, OrderStatusSerializer, ProblemSerializer
from refunds.intake import Acceptance
from refunds.models import Order
from refunds.requests import Conflict
from refunds.status import order_status
from sagas import clock

MAX_BODY_BYTES = 128 * 1024
MAX_BATCH_BYTES = 8 * 1024 * 1024

HTTP_STATUS = {Acceptance.NEW: status.HTTP_202_ACCEPTED, Acceptance.REPEAT: status.HTTP_200_OK}

# Building a serializer's fields costs more than using them, and these are only ever read.
CANCELLATION, PARTIAL_REFUND = CancellationSerializer(), PartialRefundSerializer()
ORDER_STATUS = OrderStatusSerializer()

KEY_PROBLEMS = {
    401: OpenApiResponse(ProblemSerializer, "The key is missing, unknown or revoked."),
    403: OpenApiResponse(ProblemSerializer, "The key lacks the scope."),
}
BAD_REQUEST = {400: OpenApiResponse(ProblemSerializer, "Invalid. Nothing was stored.")}
ACCEPTANCES = {
    202: OpenApiResponse(OrderStatusSerializer, "Accepted. The promise is durable."),
    200: OpenApiResponse(OrderStatusSerializer, "The same request was accepted before."),
    409: OpenApiResponse(ProblemSerializer, "It contradicts an earlier request."),
    **BAD_REQUEST,
    **KEY_PROBLEMS,
}


class ConflictError(APIException):
    status_code = status.HTTP_409_CONFLICT

    def __init__(self, conflict: Conflict) -> None:
        problems = conflict.problems.items()
        super().__init__({field: ErrorDetail(text, conflict.code) for field, text in problems})


class Cancellations(APIView):
    scope = Scope.CANCEL

    @extend_schema(operation_id="cancel_order", request=CANCELLATION, responses=ACCEPTANCES)
    def post(self, request: Request) -> Response:
        """Cancels an order and promises its refund. Repeat it until you get 2xx, 400 or 409."""
        return _accept_one(CANCELLATION.run_validation(read_json(request, MAX_BODY_BYTES)))


class Refunds(APIView):
    scope = Scope.REFUND

    @extend_schema(operation_id="refund_part", request=PARTIAL_REFUND, responses=ACCEPTANCES)
    def post(self, request: Request) -> Response:
        """Refunds part of an order that is not being cancelled."""
        return _accept_one(PARTIAL_REFUND.run_validation(read_json(request, MAX_BODY_BYTES)))


class CancellationBatch(APIView):
    scope = Scope.CANCEL

    @extend_schema(
        operation_id="cancel_orders",
        request=BatchSerializer,
        responses={200: BatchResultsSerializer, **BAD_REQUEST, **KEY_PROBLEMS},
    )
    def post(self, request: Request) -> Response:
        """Cancels up to 500 orders. A bad item gets its own errors and spoils no other."""
        batch = BatchSerializer().run_validation(read_json(request, MAX_BATCH_BYTES))
        results, valid = [], []
        for item in batch["cancellations"]:
            order_id = item.get("order_id") if isinstance(item, dict) else None
            result: dict[str, Any] = {
                "order_id": order_id[:200] if isinstance(order_id, str) else None
            }
            results.append(result)
            try:
                valid.append((result, CANCELLATION.run_validation(item)))
            except ValidationError as error:
                result.update(_refusal(error))
        for (result, _), fate in zip(
            valid, intake.accept([each for _, each in valid]), strict=True
        ):
            if isinstance(fate, Conflict):
                result.update(_refusal(ConflictError(fate)))
            else:
                result.update({"status": HTTP_STATUS[fate]})
        return Response({"results": results})


class Orders(APIView):
    scope = Scope.STATUS

    @extend_schema(
        operation_id="get_order",
        responses={
            200: OrderStatusSerializer,
            404: OpenApiResponse(ProblemSerializer, "No request was accepted for this order."),
            **KEY_PROBLEMS,
        },
    )
    def get(self, request: Request, order_id: str) -> Response:
        """Where an order's cancellation and refunds stand. Percent-encode the id."""
        return Response(_status_of(order_id))


def _accept_one(request: Any) -> Response:
    [fate] = intake.accept([request])
    if isinstance(fate, Conflict):
        raise ConflictError(fate)
    return Response(_status_of(request.order_id), HTTP_STATUS[fate])


def _status_of(order_id: str) -> Any:
    order = Order.objects.filter(order_id=order_id).first() if order_id.isprintable() else None
    if order is None:
        raise NotFound("No request was accepted for this order.")
    return ORDER_STATUS.to_representation(order_status(order, clock.now()))


def _refusal(error: APIException) -> dict[str, Any]:
    errors = [asdict(each) for each in flatten_errors(error.detail)]
    return {"status": error.status_code, "errors": errors}
