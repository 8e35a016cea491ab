"""Fields that take exactly one JSON type. REST framework's own turn "12" and 12.0 into 12."""

import json
from datetime import datetime
from typing import Any

from django.utils.dateparse import parse_datetime
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from refunds.compensation.policy import DAWN
from refunds.money import EXPONENTS, MAX_AMOUNT

MAX_METADATA_BYTES = 4096
MAX_METADATA_DEPTH = 16
MAX_UNKNOWN_FIELDS_NAMED = 10


class Strict(serializers.Serializer[Any]):
    """Refuses unknown fields, and reads null in an optional field as left out."""

    def to_internal_value(self, data: Any) -> Any:
        unknown = [name for name in data if name not in self.fields] if type(data) is dict else []
        error = [serializers.ErrorDetail("This field is not known.", "unknown_field")]
        errors = {name[:100]: error for name in unknown[:MAX_UNKNOWN_FIELDS_NAMED]}
        try:
            values = super().to_internal_value(data)
        except serializers.ValidationError as invalid:
            errors |= serializers.as_serializer_error(invalid)
        if errors:
            raise serializers.ValidationError(errors)
        return {name: value for name, value in values.items() if value is not None}


OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True}


class Amount(serializers.IntegerField):
    default_error_messages = {"invalid": "Give a whole number of minor units, such as 4550."}

    def __init__(self, min_value: int = 0, **options: Any) -> None:
        super().__init__(min_value=min_value, max_value=MAX_AMOUNT, **options)

    def to_internal_value(self, data: Any) -> int:
        if type(data) is not int:
            self.fail("invalid")
        return data


class Flag(serializers.BooleanField):
    def to_internal_value(self, data: Any) -> bool:
        if type(data) is not bool:
            self.fail("invalid")
        return data


class Text(serializers.CharField):
    def __init__(self, max_length: int, **options: Any) -> None:
        options.setdefault("allow_blank", not options.get("required", True))
        super().__init__(max_length=max_length, trim_whitespace=False, **options)

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        return data


class Id(Text):
    default_error_messages = {"not_printable": "An id is printable text, and not only spaces."}

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=100, **options)

    def to_internal_value(self, data: Any) -> str:
        text = super().to_internal_value(data)
        if not text.isprintable() or text.isspace():
            self.fail("not_printable")
        return text


class Choice(serializers.ChoiceField):
    default_error_messages = {"invalid_choice": "This is not one of the values allowed."}


class Currency(Choice):
    default_error_messages = {"invalid_choice": "Give an ISO 4217 code in capitals, such as TRY."}

    def __init__(self) -> None:
        super().__init__(choices=sorted(EXPONENTS))


class Moment(serializers.DateTimeField):
    default_error_messages = {
        "invalid": "Give a time with its offset, from the year 2000 on: 2027-02-06T09:40:00Z."
    }

    def to_internal_value(self, value: Any) -> datetime:
        try:
            moment = parse_datetime(value)
        except (TypeError, ValueError):
            moment = None
        if not (moment and moment.tzinfo and moment >= DAWN and moment.year < 9999):
            self.fail("invalid")
        return moment


@extend_schema_field({"type": "object", "additionalProperties": True})
class Metadata(serializers.JSONField):
    default_error_messages = {
        "invalid": "Give a JSON object without NUL, lone surrogates or infinite numbers.",
        "too_deep": f"Nest no deeper than {MAX_METADATA_DEPTH} levels.",
        "too_large": f"Keep it within {MAX_METADATA_BYTES} bytes.",
    }

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, dict):
            self.fail("invalid")
        self.inspect(data, depth=1)
        try:
            text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
            size = len(text.encode())
        except ValueError:
            self.fail("invalid")
        if size > MAX_METADATA_BYTES:
            self.fail("too_large")
        return data

    def inspect(self, value: Any, depth: int) -> None:
        if isinstance(value, str) and "\x00" in value:
            self.fail("invalid")
        if isinstance(value, dict | list):
            if depth > MAX_METADATA_DEPTH:
                self.fail("too_deep")
            if len(value) > MAX_METADATA_BYTES:
                self.fail("too_large")
            for inner in [*value, *value.values()] if isinstance(value, dict) else value:
                self.inspect(inner, depth + 1)
