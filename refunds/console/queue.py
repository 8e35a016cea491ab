"""The stuck queue: the steps that hold sagas up, grouped by what is wrong with them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import (
    BigIntegerField,
    Case,
    Count,
    Min,
    OuterRef,
    Q,
    QuerySet,
    Sum,
    Value,
    When,
)
from django.db.models.fields import TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.http import HttpRequest
from django.utils.functional import Promise
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from refunds import reasons
from refunds.cancellation import StopKitchen
from refunds.models import Cancellation
from sagas.models import Step
from sagas.states import UNFINISHED, Reason, State

# These say how far the retries have got, not what is wrong: the step's error says that.
SYMPTOMS = ("", Reason.OUT_OF_ATTEMPTS, Reason.OUT_OF_TIME, Reason.BLOCKED)
UNTOLD_KITCHEN = Q(name=StopKitchen.name, state__in=UNFINISHED)


@dataclass(frozen=True)
class ExtraGroup:
    """Work for people that is no saga, and has a page of its own."""

    title: str | Promise
    count: int
    url: str
    help: str | Promise = ""


# An app appends its own in its `admin` module. None leaves the group out.
extra_groups: list[Callable[[HttpRequest], ExtraGroup | None]] = []


@dataclass
class Group:
    service: str
    need: str
    errors: list[str]
    kitchens: bool = False
    count: int = 0
    in_doubt: int = 0
    money: Counter[str] = field(default_factory=Counter)
    oldest: datetime | None = None

    @property
    def cause(self) -> str:
        said = [reasons.describe(self.need), self.errors[0]]
        return " · ".join(filter(None, said)) or _("Still waiting")

    @property
    def query(self) -> str:
        return urlencode({"service": self.service, "need": self.need, "error": self.errors}, True)

    @property
    def amounts(self) -> list[tuple[str, int]]:
        return sorted(self.money.items())

    def among(self, steps: QuerySet[Step]) -> QuerySet[Step]:
        need = Q(attention=self.need) if self.need else Q(attention__in=SYMPTOMS)
        return steps.filter(need, service=self.service, last_error__in=self.errors)

    def add(self, row: dict[str, Any]) -> None:
        self.count += row["count"]
        self.in_doubt += row["in_doubt"]
        self.kitchens |= bool(row["kitchens"])
        self.oldest = min(self.oldest or row["oldest"], row["oldest"])
        if row["money"] and row["currency"]:
            self.money[row["currency"]] += int(row["money"])


def with_money(steps: QuerySet[Step]) -> QuerySet[Any]:
    """Adds the `amount` at stake: what the step would pay, or the food that a kitchen may cook."""
    # A subquery is read for the kitchens only, where a join would be for every step.
    cancellation = Cancellation.objects.filter(saga=OuterRef("saga"))
    return steps.annotate(
        amount=Case(
            When(name=StopKitchen.name, then=cancellation.values("food_total")),
            # Its own part is paid, and only its form knows what is missing.
            When(attention=reasons.Need.STAND_IN_FAILED, then=None),
            default=Cast(KT("body__amount"), BigIntegerField()),
        ),
        currency=Case(
            When(name=StopKitchen.name, then=cancellation.values("order__currency")),
            default=KT("body__currency"),
            output_field=TextField(),
        ),
    )


def groups(steps: QuerySet[Step]) -> list[Group]:
    """Kitchens not yet told come first, since that damage grows by the minute."""
    rows = (
        with_money(steps)
        .annotate(need=Case(When(attention__in=SYMPTOMS, then=Value("")), default="attention"))
        .values("service", "need", "last_error", "currency")
        .annotate(
            count=Count("pk"),
            money=Sum("amount"),
            oldest=Min("saga__started_at"),
            kitchens=Count("pk", filter=UNTOLD_KITCHEN),
            in_doubt=Count("pk", filter=Q(state__in=[State.UNKNOWN, State.ACCEPTED])),
        )
    )
    found: dict[tuple[str, str, str], Group] = {}
    for row in sorted(rows, key=lambda row: (not row["last_error"], -row["count"])):
        service, need, error = key = row["service"], row["need"], row["last_error"]
        if key not in found:
            # Behind an open circuit most steps are never tried. They wait for the same cause.
            kin = (each for each in found.values() if (each.service, each.need) == (service, ""))
            found[key] = (not need and not error and next(kin, None)) or Group(service, need, [])
            found[key].errors.append(error)
        found[key].add(row)
    distinct = {id(group): group for group in found.values()}.values()
    return sorted(distinct, key=lambda group: (not group.kitchens, -group.count, group.service))


def extras(request: HttpRequest) -> list[ExtraGroup]:
    return [group for find in extra_groups if (group := find(request)) and group.count]
