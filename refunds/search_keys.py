"""Indexed, forgiving forms of the ids that support types into its search box."""

import re
import unicodedata
from typing import TYPE_CHECKING

from django.db import models

if TYPE_CHECKING:
    CharField = models.CharField[str, str]
else:
    CharField = models.CharField


def id_key(text: str) -> str:
    """Without spaces, hyphens, a leading #, letter case or accents. ı, İ, I and i are one."""
    plain = unicodedata.normalize("NFKD", text).casefold().replace("ı", "i").replace("-", "")
    kept = (char for char in plain if not char.isspace() and not unicodedata.combining(char))
    return "".join(kept).lstrip("#")[:100]


def phone_key(text: str) -> str:
    """The last ten digits, which are the same after +90, 0 or nothing."""
    return re.sub(r"[^0-9]", "", text)[-10:]


SOURCES = {
    "order_key": ("order_id", id_key),
    "customer_key": ("customer_id", id_key),
    "phone_key": ("customer_phone", phone_key),
    "payment_key": ("payment_id", id_key),
    "refund_key": ("provider_refund_id", id_key),
}


class SearchKey(CharField):
    """Follows its source field whenever the row is saved or bulk-created, but not on `update`."""

    def pre_save(self, model_instance: models.Model, add: bool) -> str:
        source, fold = SOURCES[self.name]
        return fold(getattr(model_instance, source))
