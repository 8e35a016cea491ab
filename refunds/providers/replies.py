"""Reading what providers send. A field that does not fit is an error, never a guess."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StrictInt, ValidationError
from pydantic.alias_generators import to_camel

from sagas.http import Reply, unreadable, verdict_of
from sagas.states import CallFailed, Outcome, Reason, Verdict

Text = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$", coerce_numbers_to_str=True)]
Id = Annotated[Text, Field(min_length=1)]
Units = Annotated[StrictInt, Field(ge=0, lt=2**53)]
Shape = TypeVar("Shape", bound=BaseModel)

# For a refund that the merchant's balance cannot cover. Topping it up takes people minutes.
LOW_BALANCE = Outcome(
    Verdict.DEFERRED, "merchant balance too low", retry_after=300, attention=Reason.BLOCKED
)
# The provider will take it later, and is in good health meanwhile.
NOT_YET = Outcome(Verdict.DEFERRED, retry_after=60)


class CamelCase(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


def parse(shape: type[Shape], body: object) -> Shape:
    with reading():
        return shape.model_validate(body)


@contextmanager
def reading(attention: str = "") -> Iterator[None]:
    """Turns a `ValueError` into an unknown outcome. Give `attention` if waiting cannot help."""
    try:
        yield
    except ValueError as error:
        outcome = unreadable(describe(error)).outcome
        raise CallFailed(replace(outcome, attention=attention)) from error


def describe(error: ValueError) -> str:
    """Without the offending value, which may be a customer's data."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return str(error)


def failure(reply: Reply, code: object, message: object, known: Outcome | None) -> CallFailed:
    """An error reply. `known` is what its code means; without that, its status decides."""
    meaning = known or Outcome(verdict_of(reply.status))
    if meaning.verdict == Verdict.DONE:
        meaning = Outcome(Verdict.UNKNOWN)
    return CallFailed(
        replace(
            meaning,
            error=meaning.error or f"HTTP {reply.status} {code or ''}".strip(),
            detail=str(message or ""),
            code=meaning.code or str(code or ""),
            retry_after=max(meaning.retry_after, reply.retry_after()),
        )
    )
