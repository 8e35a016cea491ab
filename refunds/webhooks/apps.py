from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class WebhooksConfig(AppConfig):
    name = "refunds.webhooks"
    verbose_name = _("Webhooks")

    def ready(self) -> None:
        from refunds.audit import CHECKS
        from refunds.intake import payments_noted
        from refunds.webhooks.audit import surplus_refunds
        from refunds.webhooks.inbox import apply_to_new, apply_waiting
        from sagas.signals import worker_ticked

        worker_ticked.connect(apply_waiting)
        payments_noted.connect(apply_to_new)
        CHECKS.append(surplus_refunds)
