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
    # The library's own fields again, since it has no translations.
    name = models.CharField(_("name"), max_length=50, help_text=_("Who will use it."))
    prefix = models.CharField(_("prefix"), max_length=8, unique=True, editable=False)
    created = models.DateTimeField(_("created"), auto_now_add=True, db_index=True)
    expiry_date = models.DateTimeField(_("expires"), blank=True, null=True)
    revoked = models.BooleanField(_("revoked"), default=False, help_text=_("This is final."))
    scopes = models.JSONField(_("scopes"), default=list)

    class Meta:
        verbose_name = _("API key")
        verbose_name_plural = _("API keys")
