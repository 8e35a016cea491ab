from importlib import import_module

from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class EventsConfig(AppConfig):
    name = "refunds.events"
    verbose_name = _("Events")

    def ready(self) -> None:
        # Importing these connects their receivers.
        import_module("refunds.events.receivers")
        import_module("refunds.events.sweep")
