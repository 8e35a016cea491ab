from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class CompensationConfig(AppConfig):
    name = "refunds.compensation"
    verbose_name = _("Finance")

    def ready(self) -> None:
        import refunds.audit
        from refunds.compensation import audit, paying, policy
        from sagas.signals import sagas_closed

        post_migrate.connect(policy.install_default_policy, sender=self)
        sagas_closed.connect(paying.on_sagas_closed)
        refunds.audit.CHECKS.extend(audit.CHECKS)
