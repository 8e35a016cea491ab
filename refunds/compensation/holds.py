"""Entries that must not be paid yet: the order may stand, and normal settlement pay for it."""

from django.db.models import BooleanField, Exists, ExpressionWrapper, OuterRef, Q

from sagas.models import OPEN_STEP, Step
from sagas.states import State

_order_may_stand = Step.objects.filter(
    OPEN_STEP | Q(state=State.FAILED),
    saga=OuterRef("cancellation__saga"),
    name="order",
    # Or PostgreSQL may read every step, to answer for all rows at once.
    saga__closed_at=None,
)

# For filtering accruals, and for annotating them.
HELD = Q(cancellation__accruals_held=True) | Q(Exists(_order_may_stand))
IS_HELD = ExpressionWrapper(Q(period=None) & HELD, BooleanField())
