from django.db import models
from django.utils.translation import gettext_lazy as _
from rest_framework_api_key.models import AbstractAPIKey


class Scope(models.TextChoices):
    CANCEL = "cancel", _("Cancel orders")
    REFUND = "refund", _("Refund part of an order")
    STATUS = "status", _("Read an order's status")
    ACCRUALS = "accruals", _("Read the accruals feed")
    METRICS = "metrics", _("Read metrics")


DEFAULT_SCOPES = [Scope.CANCEL.value, Scope.REFUND.value, Scope.STATUS.value]


class ApiKey(AbstractAPIKey):
    scopes = models.JSONField(_("scopes"), default=list)

    class Meta:
        verbose_name = _("API key")
        verbose_name_plural = _("API keys")
