from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class CompensationConfig(AppConfig):
    name = "refunds.compensation"
    verbose_name = _("Compensation")

    def ready(self) -> None:
        from refunds.compensation.policy import install_default_policy

        post_migrate.connect(install_default_policy, sender=self)
