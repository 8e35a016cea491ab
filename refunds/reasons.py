"""Why a step needs a person, beyond the engine's own `sagas.states.Reason`."""

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _

from sagas.states import Reason


class Need(TextChoices):
    CONFIRM_STAGE = "confirm_stage", _("The kitchen's stage is not known")
    ORDER_NOT_CANCELLED = "order_not_cancelled", _("The order service would not cancel")
    PAY_BY_HAND = "pay_by_hand", _("This payment method is refunded by hand")
    OUTSIDE_REFUND = "outside_refund", _("Someone else has refunded this payment")
    STAND_IN_FAILED = "stand_in_failed", _("Someone else's refund stood in for ours, and failed")
    HELD_BY_HAND = "held_by_hand", _("Held while a person sees to it")
    SEVERAL_MATCHES = "several_matches", _("Several refunds at the provider could be ours")
    BANK_TRANSFER = "bank_transfer", _("Held for a bank transfer")
    RELEASE = "release", _("Past a refund limit; an approver must release it")


_LABELS = dict(Reason.choices) | dict(Need.choices)


def describe(attention: str) -> str:
    return str(_LABELS.get(attention, attention))
