"""Payment providers. An adapter speaks HTTP and says what its provider can do; no more."""

from typing import Any

from django.utils.module_loading import import_string

from refunds.providers.base import Provider

BUILT_IN = {
    "http": "refunds.providers.http.HttpProvider",
    "stripe": "refunds.providers.stripe.Stripe",
    "adyen": "refunds.providers.adyen.Adyen",
    "iyzico": "refunds.providers.iyzico.Iyzico",
    "paytr": "refunds.providers.paytr.PayTR",
    "manual": "refunds.providers.manual.ManualProvider",
}


def load(table: Any) -> Provider:
    """The adapter that a `[providers.NAME]` table describes."""
    kind = table.get("kind") if isinstance(table, dict) else None
    try:
        adapter = import_string(BUILT_IN.get(str(kind), str(kind)))
    except ImportError:
        adapter = None
    if not (isinstance(adapter, type) and issubclass(adapter, Provider)):
        raise ValueError(f"kind must be {', '.join(BUILT_IN)} or the dotted path of a Provider")
    return adapter.model_validate(table)
