"""How an operation is described. Each app lists its own in an `operations` module."""

from datetime import datetime
from typing import Any, ClassVar, Generic, TypeVar

from django.utils.functional import Promise

from refunds.acts.roles import OPERATE

Target = TypeVar("Target")
Json = dict[str, Any]

registry: dict[str, "Operation[Any]"] = {}


class Operation(Generic[Target]):
    """Something that a person can do. A subclass with a `name` registers itself.

    `check` and `perform` raise `sagas.store.NotAllowed`, with a sentence for the person.
    """

    name: ClassVar[str]
    label: ClassVar[str | Promise]
    permission: ClassVar[str] = OPERATE

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" in vars(cls):
            registry[cls.name] = cls()

    def lock(self, target: str) -> Target:
        """Finds what is acted on, and locks it until the transaction ends."""
        raise NotImplementedError

    def subject(self, target: Target) -> tuple[str, int | None]:
        """What people call the target, and the saga in whose story the act belongs."""
        return str(target), None

    def facts(self, target: Target) -> Json:
        """What the decision rests on. A form or an approval made under other facts is void."""
        return {}

    def needs_approval(self, target: Target, params: Json) -> bool:
        """True for whatever could pay twice or hide a debt."""
        return False

    def check(self, target: Target, params: Json, now: datetime) -> None:
        """Runs when the act is requested, and again just before it is performed."""

    def while_it_waits(self, target: Target, now: datetime) -> None:
        """Runs when approval is asked for, to start whatever may bring the facts up to date."""

    def perform(self, target: Target, params: Json, now: datetime) -> Json | None:
        """Does it. What it returns is kept as the act's result."""
        raise NotImplementedError
