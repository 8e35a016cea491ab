from importlib import import_module

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class RefundsConfig(AppConfig):
    name = "refunds"
    verbose_name = _("Refunds")

    def ready(self) -> None:
        # Importing a saga's definition registers it.
        import_module("refunds.cancellation")
        import_module("refunds.partial_refund")
