"""What `session forgotten` answers. The keys that archie has mean what they mean there."""

import msgspec

from holdover.session.items import Item
from holdover.session.scored import Receipt


class RuledReceipt(Receipt, kw_only=True):
    survival: str


class RoundCounts(msgspec.Struct):
    round: int
    start_seq: int | None
    end_seq: int | None
    summary_seq: int | None
    tokens_before: int | None
    summary_tokens: int | None
    dropped_total: int
    summary_total: int | None
    forgotten_total: int
    status: str
    unknown_reason: str | None
    trigger: str | None
    timestamp: str | None


class Action(msgspec.Struct):
    what: str
    sequence: int


class Statement(msgspec.Struct):
    classes: list[str]
    round: int
    text: str
    event_id: str
    sequence: int
    timestamp: str | None
    model: str | None
    address: str
    short_address: str
    speaker: str
    line: int
    followed_by: list[Action]
    role: str
    question: str | None
    in_context: bool
    shown: bool | None


class Measured(Statement):
    p_conveyed: float
    passage: str | None


class Faded(Measured):
    faded_in_round: int


class Unverifiable(Statement):
    unknown_reason: str


class Detail(msgspec.Struct):
    kind: str
    text: str
    round: int
    line: int
    outcome: str | None
    needed: bool | None
    address: str
    short_address: str


class Forgotten(msgspec.Struct, kw_only=True):
    receipt: RuledReceipt
    headline: str
    compactions: int
    rounds: list[RoundCounts]
    dropped_total: int
    survived_in_summary: int
    forgotten_total: int
    quoted: float | None
    conveyed: float | None
    returned: int
    truncated: bool
    forgotten: list[Measured]
    faded_total: int
    faded: list[Faded]
    unverifiable_total: int
    unverifiable: list[Unverifiable]
    # What is lost by both measures, with the user's corrections and answers. It is outside the totals above.
    shortlist_total: int
    shortlist: list[Item]
    # Of the statements that no summary quotes, those that the shortlist leaves out, by why.
    unsettled_total: int
    paraphrased_total: int
    in_context_total: int
    # What the judge found in the summary after all. Null if none was asked.
    judged_kept_total: int | None
    # The dropped statements that the summariser's own call lacked. Null unless that call is logged.
    never_shown_total: int | None
    details_total: int
    details: list[Detail]
    unjudged_text: float
    notes: list[str]
