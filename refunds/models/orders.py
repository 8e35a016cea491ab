"""Orders, and the requests that we accepted for them."""

from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from refunds.search_keys import SearchKey
from sagas.models import Saga


class Cause(models.TextChoices):
    CUSTOMER = "customer", _("Customer")
    RESTAURANT = "restaurant", _("Restaurant")
    COURIER = "courier", _("Courier")
    PLATFORM = "platform", _("Platform")


class Stage(models.TextChoices):
    PLACED = "placed", _("Placed")
    ACCEPTED = "accepted", _("Accepted")
    PREPARING = "preparing", _("Preparing")
    COOKING = "cooking", _("Cooking")
    READY = "ready", _("Ready")
    PICKED_UP = "picked_up", _("Picked up")
    DELIVERED = "delivered", _("Delivered")


class Order(models.Model):
    """Its row is the lock under which requests for the order are accepted."""

    order_id = models.CharField(_("order"), max_length=100)
    currency = models.CharField(_("currency"), max_length=3)
    customer_id = models.CharField(_("customer"), max_length=100, blank=True)
    customer_phone = models.CharField(_("customer's phone"), max_length=40, blank=True)
    order_key = SearchKey(max_length=100, default="", editable=False)
    customer_key = SearchKey(max_length=100, default="", editable=False)
    phone_key = SearchKey(max_length=100, default="", editable=False)

    class Meta:
        verbose_name = _("order")
        verbose_name_plural = _("orders")
        indexes = [
            models.Index(fields=[key], name=key)
            for key in ("order_key", "customer_key", "phone_key")
        ]
        constraints = [models.UniqueConstraint(fields=["order_id"], name="order_id_is_unique")]

    def __str__(self) -> str:
        return self.order_id


class Cancellation(models.Model):
    order = models.ForeignKey(Order, models.PROTECT, related_name="cancellations")
    saga = models.OneToOneField(Saga, models.PROTECT, related_name="cancellation")
    # As it came in, for telling a repeat from a conflict.
    request = models.JSONField()
    cause = models.CharField(_("cause"), max_length=12, choices=Cause)
    cancelled_at = models.DateTimeField(_("cancelled"))
    restaurant_id = models.CharField(_("restaurant"), max_length=100)
    food_total = models.BigIntegerField(_("food total"))
    courier_id = models.CharField(_("courier"), max_length=100, blank=True)
    courier_fee = models.BigIntegerField(_("courier's fee"))
    # As the kitchen or a person confirmed it. The request's stage is only the last one known.
    stage = models.CharField(_("stage"), max_length=12, choices=Stage, blank=True)
    # The order service would not cancel, so normal settlement may pay for this order.
    accruals_held = models.BooleanField(_("accruals held"), default=False)
    withdrawn_at = models.DateTimeField(_("withdrawn"), null=True)

    class Meta:
        verbose_name = _("cancellation")
        verbose_name_plural = _("cancellations")
        indexes = [
            models.Index(fields=["cause", "saga"], name="cancellation_cause"),
            models.Index(fields=["restaurant_id", "saga"], name="cancellation_restaurant"),
            models.Index(fields=["id"], condition=Q(accruals_held=True), name="cancellation_held"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["order"], condition=Q(withdrawn_at=None), name="one_cancellation_per_order"
            ),
            models.CheckConstraint(
                condition=Q(food_total__gte=0, courier_fee__gte=0),
                name="cancellation_amounts_not_negative",
            ),
        ]

    def __str__(self) -> str:
        return str(self.request["order_id"])


class PartialRefund(models.Model):
    order = models.ForeignKey(Order, models.PROTECT, related_name="partial_refunds", db_index=False)
    saga = models.OneToOneField(Saga, models.PROTECT, related_name="partial_refund")
    request_id = models.CharField(max_length=100)
    request = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["order", "request_id"], name="request_id_is_unique")
        ]

    def __str__(self) -> str:
        return self.request_id
