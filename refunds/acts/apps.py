from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.module_loading import autodiscover_modules
from django.utils.translation import gettext_lazy as _


class ActsConfig(AppConfig):
    name = "refunds.acts"
    verbose_name = _("Acts")

    def ready(self) -> None:
        from refunds.acts.roles import install_roles

        autodiscover_modules("operations")
        post_migrate.connect(install_roles, sender=self)
