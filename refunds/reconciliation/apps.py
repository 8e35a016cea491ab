from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ReconciliationConfig(AppConfig):
    name = "refunds.reconciliation"
    verbose_name = _("Finance")
