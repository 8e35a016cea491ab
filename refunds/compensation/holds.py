"""Entries that must not be paid yet: the order may stand, and normal settlement pay for it."""

from django.db.models import BooleanField, Exists, ExpressionWrapper, OuterRef, Q

from refunds.models import Cancellation
from sagas.models import OPEN_STEP, Step
from sagas.states import State

_unconfirmed = Step.objects.filter(
    OPEN_STEP | Q(state=State.FAILED),
    name="order",
    # Or PostgreSQL may read every step, to answer for all rows at once.
    saga__closed_at=None,
)

# For filtering accruals, and for annotating them. It is asked of each entry in turn.
HELD = Q(cancellation__accruals_held=True) | Q(
    Exists(_unconfirmed.filter(saga=OuterRef("cancellation__saga")))
)
IS_HELD = ExpressionWrapper(Q(period=None) & HELD, BooleanField())

# The same as HELD, but starting from the few held orders, for finding them among all the others.
ALL_HELD = Q(
    cancellation__in=Cancellation.objects.filter(accruals_held=True)
    .values("pk")
    .union(_unconfirmed.values("saga__cancellation"))
)
