"""One judge's labels, with the weights that make them speak for the fleet as it is scored today."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from holdover import extract, schema
from holdover.errors import UsageError
from holdover.schema.derived import wording
from holdover.settings import ORIGINAL, Settings
from holdover.stats import audited
from holdover.store.tables import Tables

# A corrected reader or a redaction may alter a round. Beyond this, a sample no longer speaks for it.
_ALTERED = 0.1
# An audited rate is of the rounds that a sample could have drawn, so these must be nearly all of the group.
MIN_SHARE = 0.9
# With fewer, a judge gives too few rates to be preferred for covering more.
_FEWEST_LABELS = 100
_DRAW = ["sample", "address"]
# Of a row of `fates`: that a rate counts it. A store that an earlier release scored marks no repeats.
COUNTED = pl.col("is_repeat").ne_missing(True)


class Audited(NamedTuple):
    """What one judge's samples say of one summariser, or of a pair."""

    judge: str
    # For each sample and round that it speaks for: `stats.audited.sample_shares`.
    shares: pl.DataFrame
    # The rows of `draws` in those rounds, with `answered`.
    draws: pl.DataFrame
    # A row for each answered draw and summariser, with its `weight`.
    labels: pl.DataFrame

    def covered(self) -> pl.Expr:
        """Of a round: that a sample could have drawn it."""
        return pl.col("round_id").is_in(self.shares["round_id"].unique().implode())


def judges(store: Tables, rounds: pl.DataFrame, summarisers: Sequence[str] = (ORIGINAL,)) -> list[str]:
    """Those with labels in these rounds: first any whose samples cover them, and then by their number of labels."""
    scored, samples = rounds.filter(status="scored"), _samples_of(store, summarisers)
    labels, frames = (
        store.scan(name).join(samples, on="sample", how="semi").join(scored.lazy(), on="round_id", how="semi")
        for name in ("labels", "samples")
    )
    covers = frames.group_by("judge").agg(covers=pl.col("round_id").n_unique() >= MIN_SHARE * scored.height)
    counts = labels.group_by("judge").agg(pl.len(), pl.col("made").max()).join(covers, on="judge")
    fit = pl.col("covers") & (pl.col("len") >= _FEWEST_LABELS)
    return counts.sort(fit, "len", "made", "judge", descending=True).collect()["judge"].to_list()


def find_audit(
    store: Tables, rounds: pl.DataFrame, judge: str | None = None, summarisers: Sequence[str] = (ORIGINAL,)
) -> Audited | None:
    """The named judge's audit `with_estimates`, else that of the first of these rounds' `judges`."""
    if judge is not None:
        known = store.scan("labels").select(pl.col("judge").unique().sort()).collect()["judge"].to_list()
        if judge not in known:
            raise UsageError(f"no judge is called {judge!r}; the store has {', '.join(map(repr, known)) or 'none'}")
    elif (judge := next(iter(judges(store, rounds, summarisers)), None)) is None:
        return None
    audit = read_audit(store, judge, summarisers)
    return audit._replace(labels=with_estimates(store, audit.labels))


def read_audit(store: Tables, judge: str, summarisers: Sequence[str] = (ORIGINAL,)) -> Audited:
    theirs = _samples_of(store, summarisers).filter(judge=judge)
    frames, draws, labels = pl.collect_all(
        store.scan(name).join(theirs, on="sample", how="semi", maintain_order="left")
        for name in ("samples", "draws", "labels")
    )
    labels = labels.sort("made", maintain_order=True).unique([*_DRAW, "summariser"], keep="last", maintain_order=True)
    answered = labels.group_by(_DRAW).agg(answered=pl.len() == len(summarisers))
    draws = draws.join(answered, on=_DRAW, how="left", maintain_order="left")
    draws = draws.with_columns(pl.col("answered").fill_null(False))
    frames = _unaltered(store, frames.unique(["sample", "round_id"]))
    shares = audited.sample_shares(frames, draws)
    weighed = audited.weigh(draws, shares).join(
        labels.select(*_DRAW, "summariser", "classes", "verdict", "contradicted"), on=_DRAW, maintain_order="left"
    )
    return Audited(judge, shares, draws.join(frames, on=["sample", "round_id"], how="semi"), weighed)


def _samples_of(store: Tables, summarisers: Sequence[str]) -> pl.LazyFrame:
    wanted = pl.col("summariser").is_in(summarisers) & (pl.col("paired") == (len(summarisers) > 1))
    named = store.scan("samples").filter(wanted).group_by("sample", "judge").agg(pl.col("summariser").n_unique())
    return named.filter(summariser=len(summarisers)).drop("summariser")


def _unaltered(store: Tables, frames: pl.DataFrame) -> pl.DataFrame:
    """Rounds are known by their ids, which a renumbering leaves as they are."""
    sizes = ("span_events", "summary_chars")
    now = store.scan("rounds").filter(status="scored").select("round_id", "prose_chars", *sizes).collect()
    same = [(pl.col(name) - pl.col(f"{name}_now")).abs() <= _ALTERED * pl.col(name) for name in sizes]
    # What no sample could draw from must not have come into the count since.
    gained_thinking = (
        store.settings.thinking & ~pl.col("thinking") & (pl.col("prose_chars_now") > pl.col("prose_chars"))
    )
    return frames.join(now, on="round_id", suffix="_now").filter(*same, ~gained_thinking)


def is_sampled(settings: Settings) -> pl.Expr:
    """Which events a sample draws from: all prose, even where the extractor reads only the assistant's."""
    return extract.is_read(Settings(thinking=settings.thinking))


def with_estimates(store: Tables, labels: pl.DataFrame) -> pl.DataFrame:
    """Add today's answers, `class_bits` and `p_conveyed`, and drop the sentences that left their round's span.

    A statement is known by its wording, as a corrected reader may have moved it; or, if that is masked, by its id.
    """
    rounds = store.scan("rounds").join(labels.lazy(), on="round_id", how="semi").collect()
    ours = rounds["round_id"].implode()
    in_span = (
        store.scan_around("events", rounds)
        .filter(is_sampled(store.settings), pl.col("item_id").is_in(labels["event_id"].implode()))
        .select(*schema.READING, event_id="item_id", round="cut_round")
        .join(rounds.lazy().select(*schema.READING, "round", "round_id"), on=[*schema.READING, "round"])
    )
    fates = store.scan_around("fates", rounds).filter(pl.col("round_id").is_in(ours), COUNTED, age=0)
    said = wording(pl.col("text"))
    statements = (
        store.scan_around("statements", rounds)
        .filter(pl.col("round_id").is_in(ours))
        .select("round_id", "item_id", wording=said)
        .join(fates.select("item_id", "class_bits", "p_conveyed"), on="item_id")
    )
    by_wording = statements.sort("item_id").unique(["round_id", "wording"], keep="first").drop("item_id")
    return (
        labels.lazy()
        .join(in_span, on=["round_id", "event_id"], how="semi", maintain_order="left")
        .with_columns(wording=said)
        .join(by_wording, on=["round_id", "wording"], how="left", maintain_order="left")
        .join(statements.drop("wording"), on=["round_id", "item_id"], how="left", maintain_order="left")
        .with_columns(pl.coalesce("class_bits", "class_bits_right", 0), pl.coalesce("p_conveyed", "p_conveyed_right"))
        .drop("wording", "class_bits_right", "p_conveyed_right")
        .collect()
    )


def label_of(store: Tables, addresses: Sequence[str], summariser: str = ORIGINAL) -> pl.DataFrame:
    """The `judge`, `classes`, `verdict` and `contradicted` of each `address` that has a label, a row for each judge.

    A label is found under a sentence's address of today, though its round was renumbered or its session forked.
    """
    item = pl.col("address").str.extract(r"([^/]*)$").alias("item")
    wanted = pl.LazyFrame({"address": addresses}, {"address": pl.String}).with_columns(item)
    return (
        store.scan("labels")
        .filter(summariser=summariser)
        .select(item, "round_id", "judge", "classes", "verdict", "contradicted", "made")
        .join(wanted, on="item")
        .sort("made", "address", "judge")
        .unique(["address", "judge"], keep="last", maintain_order=True)
        .select("address", "round_id", "judge", "classes", "verdict", "contradicted")
        .collect()
    )
