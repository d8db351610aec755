"""The two spellings of an address: the whole one of the tables, and a short one for text that an agent must read."""

import re
from typing import NamedTuple

import polars as pl

from holdover.errors import UsageError

_WHOLE = re.compile(r"([^:]+:.+)/([0-9]{1,9})/([0-9a-f]{16})(?:\.([0-9]{1,10}))?(?:~([0-9a-f]{8}))?", re.DOTALL)
_SHORT = re.compile(r"([0-9a-z]{1,4})/([0-9a-f]{6})([0-9a-f]{3})(?:\.([0-9]{1,10}))?")


class Address(NamedTuple):
    """A short one has the end of the session's id, and its `event_id` and `digest` are the starts of theirs."""

    session: str
    epoch: int | None
    event_id: str
    offset: str | None
    digest: str | None

    @classmethod
    def parse(cls, text: str) -> "Address":
        bare = text.strip().strip("`[]()")
        if found := _SHORT.fullmatch(bare.lower()):
            return cls(found[1], None, found[2], found[4], found[3])
        if found := _WHOLE.fullmatch(bare):
            return cls(found[1], int(found[2]), found[3], found[4], found[5])
        raise UsageError(
            f"{text[:200]!r} is not an address, such as d43d/9f04c77d0.118 or harness:session/epoch/item~digest"
        )

    @property
    def is_short(self) -> bool:
        return self.epoch is None

    @property
    def own_id(self) -> str:
        """Less the harness, as a corrected reader may give a log to another."""
        return self.session if self.is_short else self.session.partition(":")[2]

    def is_of(self, session_id: pl.Expr) -> pl.Expr:
        return (_mark(session_id) if self.is_short else session_id) == self.own_id


def _mark(session_id: pl.Expr) -> pl.Expr:
    """The end of the id, as many ids start with the time. It mostly stands in the log's name too."""
    return session_id.str.to_lowercase().str.replace_all("[^0-9a-z]", "").str.tail(4).str.pad_start(1, "0")


def short(address: pl.Expr) -> pl.Expr:
    """`session/event.offset`, where `event` is the start of the item's id and then that of its digest."""
    parts = address.str.extract_groups(r"(?s)^[^:]+:(.*)/[0-9]+/([0-9a-f]{6})[0-9a-f]{10}((?:\.[0-9]+)?)~([0-9a-f]{3})")
    session_id, event, offset, digest = (parts.struct.field(str(number)) for number in range(1, 5))
    return pl.concat_str(_mark(session_id), pl.lit("/"), event, digest, offset)
