"""What `compare` answers. Changes and verdicts are for the second against the first."""

from typing import Literal

import msgspec
from msgspec import UNSET, UnsetType

Verdict = Literal["better", "no_difference", "too_little_data", "worse"]
Basis = Literal["conveyed", "audited"]


class Check(msgspec.Struct):
    name: str
    first: float | None
    second: float | None
    change: float | None
    low: float | None
    high: float | None
    sessions: int
    verdict: Verdict
    passed: bool


class ClassChange(msgspec.Struct, rename={"name": "class"}):
    name: str
    sessions_first: int
    sessions_second: int
    statements_first: int
    statements_second: int
    quoted_first: float | None
    quoted_second: float | None
    quoted_change: float | None
    quoted_low: float | None
    quoted_high: float | None
    conveyed_first: float | None
    conveyed_second: float | None
    conveyed_change: float | None
    conveyed_low: float | None
    conveyed_high: float | None
    p_worse: float | None
    comparable: float
    thin: bool
    verdict: Verdict
    # Null unless a judge has covered both sides.
    audited_first: float | None = None
    audited_second: float | None = None
    audited_change: float | None = None
    audited_low: float | None = None
    audited_high: float | None = None


class Side(msgspec.Struct):
    name: str
    rounds: int
    unknown_rounds: int
    summary_tokens: float | None
    quoted_per_1000_tokens: float | None
    conveyed_per_1000_tokens: float | None


class Changed(msgspec.Struct):
    """A statement that one side kept and the other lost."""

    text: str
    classes: list[str]
    address: str
    p_first: float
    p_second: float


class Example(msgspec.Struct):
    text: str
    address: str


class Loss(msgspec.Struct):
    """A group of statements, or with `by` as `kind` of details, and the share of it that a summariser kept."""

    by: str
    group: str
    total: int
    kept: float
    first_kept: float
    examples: list[Example]


class Age(msgspec.Struct):
    """Statements against the summary made `age` rounds after their cut."""

    age: int
    statements: int
    in_order: float


class Standing(msgspec.Struct):
    """A summariser among the others. Those that cannot be told apart share a rank."""

    rank: int
    name: str
    # Against the first that was named, and null for that one.
    verdict: Verdict | None
    basis: Basis
    reason: str | None
    in_order: float | None
    conveyed: float | None
    details_kept: float | None
    summary_tokens: float | None
    failed: int
    checks: list[Check]
    losses: list[Loss]
    by_age: list[Age]


class Comparison(msgspec.Struct, kw_only=True):
    """Of several candidates, `second` is the one that ranks highest."""

    kind: Literal["cohorts", "paired"]
    by: str | UnsetType = UNSET
    verdict: Verdict
    basis: Basis
    # One sentence, where conveyed alone would have given another verdict.
    reason: str | None = None
    checks: list[Check]
    first: Side
    second: Side
    length_ratio: float | None
    overall: ClassChange | None
    by_class: list[ClassChange]
    ranking: list[Standing] = []
    newly_lost_total: int = 0
    newly_lost: list[Changed] = []
    newly_kept_total: int = 0
    newly_kept: list[Changed] = []
    notes: list[str] = []
    tripped: list[str] = []
