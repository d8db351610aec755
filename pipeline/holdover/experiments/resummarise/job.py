"""What `resummarise` is asked to do, and what it answers."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import msgspec
import polars as pl
from msgspec import UNSET, UnsetType

from holdover import schema
from holdover.batch.engines import ENGINES
from holdover.errors import UsageError
from holdover.experiments.resummarise.spans import Masking
from holdover.fleet.compare.cuts import choose_cuts, plan_cuts
from holdover.fleet.compare.evidence import check_known
from holdover.fleet.rates import When, own_work, select_rounds
from holdover.settings import ORIGINAL, check_choice
from holdover.stats.lots import lots
from holdover.store.tables import Tables

_KEYS = ("round_id", "store_id", "round", "project", *schema.READING)
_COMMON_FAILURES = 5


@dataclass(frozen=True)
class Resummarising:
    store: Tables
    name: str
    sample: int | None = None
    seed: int = 0
    since: When = None
    until: When = None
    held_out: str | None = None
    chain: bool = False
    cut_every: int | None = None
    carry_over: int | None = None
    redact: bool = False
    send_secrets: bool = False
    replace: bool = False
    dry_run: bool = False
    workers: int | None = None
    engine: str | None = None
    warn: Callable[[str], None] = lambda message: None
    progress: Callable[[int, int], None] = lambda done, total: None

    def __post_init__(self) -> None:
        if self.name == ORIGINAL or not re.fullmatch(r"\w[\w.+-]*", self.name):
            raise UsageError(f"a summariser's name is letters, digits, `.`, `+` and `-`, and not {ORIGINAL!r}")
        for option in ("sample", "cut_every", "carry_over", "workers"):
            if (value := getattr(self, option)) is not None and value < 1:
                raise UsageError(f"{option} must be at least 1, not {value}")
        if self.carry_over and (self.chain or self.cut_every):
            raise UsageError("--carry-over adds to the harness's own summaries, so it takes no --chain or --cut-every")
        if self.held_out in (self.name, ORIGINAL):
            raise UsageError("--held-out names the earlier trial whose sessions this one is to avoid")
        check_choice("engine", self.engine or "local", ENGINES)

    @property
    def masking(self) -> Masking:
        return Masking(self.redact or self.store.settings.redact, self.send_secrets)

    @property
    def in_workers(self) -> bool:
        return bool(self.workers or self.engine)

    def pinned(self) -> "Resummarising":
        """Reading from the commit that is now the latest, so that a nightly run takes no span from under it."""
        return replace(self, store=self.store.snapshot())

    def choose(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The rounds to summarise, each with its `previous_id` if that is among them, and their rows of `cuts`."""
        if self.cut_every:
            cuts = plan_cuts(self.store, self.cut_every)
            rounds = choose_cuts(cuts, self.since, self.until)
        else:
            cuts = schema.CUTS.empty()
            rounds = select_rounds(self.store, self.since, self.until).filter(pl.col("span_events") > 0)
            rounds = (own_work(rounds).filter(status="scored") if self.carry_over else rounds).select(_KEYS)
        if self.held_out:
            check_known(self.store, [self.held_out])
            seen = self.store.scan("summaries").filter(summariser=self.held_out).select("store_id").collect()
            rounds = rounds.join(seen, on="store_id", how="anti", maintain_order="left")
        rounds = self._drawn(rounds)
        earlier = rounds.select(*schema.READING, pl.col("round") + 1, previous_id="round_id")
        rounds = rounds.join(earlier, on=[*schema.READING, "round"], how="left", maintain_order="left")
        return rounds, schema.CUTS.conform(cuts.join(rounds, on="store_id", how="semi"))

    def _drawn(self, rounds: pl.DataFrame) -> pl.DataFrame:
        """A larger sample with the same seed holds the smaller one. A chain takes a session's rounds from the first."""
        if self.sample is None:
            return rounds
        drawn = rounds.with_columns(lots(rounds["store_id" if self.chain else "round_id"], self.seed))
        drawn = drawn.sort("lot", "round", "round_id").head(self.sample)
        return rounds.join(drawn, on="round_id", how="semi", maintain_order="left")


class Counts(msgspec.Struct):
    summariser: str
    rounds: int
    already_done: int = 0
    scored: int = 0
    input_tokens: int = 0
    largest_input_tokens: int = 0
    without_tool_output: int = 0
    unknown: int = 0
    # The commonest causes.
    failures: dict[str, int] = {}
    dry_run: bool = False
    # Lines of an import that have no summary yet.
    not_done: int = 0
    # After --replace: the name of the old results, or if it is unfinished, that of the new ones.
    old_kept_as: str | None = None
    unfinished_as: str | None = None
    calls: int | UnsetType = UNSET
    exported: str | UnsetType = UNSET

    @property
    def failed(self) -> bool:
        return bool(self.unfinished_as) or (self.unknown > 0 and not self.scored + self.already_done)

    def add_input(self, tokens: int, tool_output: bool) -> None:
        self.input_tokens += tokens
        self.largest_input_tokens = max(self.largest_input_tokens, tokens)
        self.without_tool_output += not tool_output

    def add_outcome(self, cause: str | None) -> None:
        if cause is None:
            self.scored += 1
        else:
            self.unknown += 1
            self.failures[cause] = self.failures.get(cause, 0) + 1

    def keep_common_failures(self) -> None:
        self.failures = dict(sorted(self.failures.items(), key=lambda failure: -failure[1])[:_COMMON_FAILURES])
