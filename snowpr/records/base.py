"""What all records share: immutability, one JSON form and content digests."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

FORMAT = 1

Decider = Literal["person", "model"]


class Record(BaseModel):
    """An immutable pydantic model that refuses unknown fields."""

    # Most commands use few kinds of record, and building a validator for each slows their start.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def replace(self, **fields: object) -> Self:
        """Returns a copy with these fields changed. They are not validated."""
        copy = self.model_copy(update=fields)
        # A cached property was worked out from the old fields.
        for cached in vars(copy).keys() - type(self).model_fields.keys():
            del vars(copy)[cached]
        return copy


class Document(Record):
    """A record that is stored as a file, or as a line of one, with a format number."""

    format: int = FORMAT


def to_json(value: object, indent: int | None = None) -> str:
    """Returns JSON by the standard encoder. Pydantic's refuses paths and ids that are not UTF-8."""

    def plain(item: object) -> object:
        return item.model_dump() if isinstance(item, BaseModel) else _scalar(item)

    return json.dumps(value, default=plain, indent=indent, check_circular=False)


def digest(*parts: object) -> str:
    """Returns a SHA-256 of the parts.

    Default values are left out, so that a field added later changes no stored digest.
    """

    def plain(item: object) -> object:
        if isinstance(item, BaseModel):
            return item.model_dump(exclude_defaults=True)
        return _scalar(item)

    return hashlib.sha256(json.dumps(parts, default=plain, sort_keys=True).encode()).hexdigest()


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def _scalar(item: object) -> str:
    return item.isoformat() if isinstance(item, datetime) else str(item)
