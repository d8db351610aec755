"""How right holdover is on the user's own logs: a stratified sample to label, and the figures from its labels."""

from typing import Any

import polars as pl

from holdover import extract, schema
from holdover.errors import UsageError
from holdover.extract.learned import MAX_CHARS, MIN_CHARS
from holdover.fleet.rates import select_rounds
from holdover.settings import CLASSES
from holdover.stats.intervals import ROUNDED
from holdover.stats.lots import lots
from holdover.store.tables import Tables

MAX_ROUNDS = 40
# Most sentences have no class, so a plain random sample would hold few statements. This share goes to the rest.
UNFOUND_SHARE = 0.4
_KEY = list(schema.READING)


def draw_sample(store: Tables, size: int, seed: int) -> tuple[pl.DataFrame, dict[str, str]]:
    """Sentences in random order within each round, each with holdover's answers; and their summaries."""
    rounds = select_rounds(store).filter(pl.col("span_events") > 0, status="scored")
    rounds = rounds.with_columns(lot=lots(rounds["round_id"], seed)).bottom_k(MAX_ROUNDS, by="lot")
    events = store.scan_around("events", rounds).join(rounds.lazy(), on=_KEY, how="semi").drop_nulls("text").collect()
    keys = rounds.select(*_KEY, "round", "round_id")
    blocks = (
        events.filter(pl.col("kind").is_in(["text", "thinking"] if store.settings.thinking else ["text"]))
        .join(keys, left_on=[*_KEY, "cut_round"], right_on=[*_KEY, "round"])
        .unique("item_id")
        .with_row_index("block")
    )
    theirs = pl.col("round_id").is_in(rounds["round_id"].implode())
    found = store.scan_around("statements", rounds).filter(theirs).select("item_id", found="classes")
    fates = store.scan_around("fates", rounds).filter(theirs, age=0).select("item_id", "quoted", "p_conveyed")
    sentences = (
        extract.split(blocks, store.settings)
        .join(
            blocks.select("block", "round_id", "speaker", "store_id", "epoch", "digest", event_id="item_id"), on="block"
        )
        .with_columns(item_id=pl.format("{}.{}", "event_id", "offset"))
        .join(found.join(fates, on="item_id").collect(), on="item_id", how="left")
        .filter(pl.col("found").is_not_null() | pl.col("text").str.len_chars().is_between(MIN_CHARS, MAX_CHARS))
    )
    if sentences.is_empty():
        raise UsageError(f"{store.path} has no scored round with prose to sample")

    stratum = pl.format("{} {}", pl.col("found").list.last(), pl.col("p_conveyed") >= 0.5).fill_null("none")
    strata = pl.col("stratum").filter(pl.col("stratum") != "none").n_unique()
    # Small strata are taken whole, and what they leave goes to the others: each takes turns in proportion to its share.
    share = pl.when(stratum="none").then(UNFOUND_SHARE).otherwise((1 - UNFOUND_SHARE) / strata)
    sample = (
        sentences.with_columns(stratum=stratum, lot=lots(sentences["item_id"], seed))
        .with_columns(among=pl.len().over("stratum"), turn=(pl.col("lot").rank("ordinal").over("stratum") - 1) / share)
        .bottom_k(size, by=["turn", "lot"])
        .sort("round_id", "lot")
        .select(
            pl.format("s{}", pl.int_range(1, pl.len() + 1)).alias("id"),
            *("round_id", "speaker", "text", pl.col("found").fill_null([]), "quoted", "p_conveyed", "stratum", "among"),
            address=schema.address(),
        )
    )
    summaries = (
        events.filter(kind="summary")
        .join(keys.join(sample, on="round_id", how="semi"), left_on=[*_KEY, "epoch"], right_on=[*_KEY, "round"])
        .sort("sequence")
        .group_by("round_id")
        .agg(pl.col("text").str.join("\n\n"))
    )
    return sample, dict(summaries.rows())


def measure_labels(sample: pl.DataFrame, labels: pl.DataFrame) -> dict[str, Any]:
    """`labels` has `id`, `classes` and `verdict`. Weights undo the sampling, however many rows are labelled."""
    rows = sample.join(labels, on="id").with_columns(weight=pl.col("among") / pl.len().over("stratum"))
    groups = {"any": CLASSES, **{name: (name,) for name in CLASSES}}
    return {
        "sampled": sample.height,
        "labelled": rows.height,
        "strata_without_labels": sorted(set(sample["stratum"]) - set(rows["stratum"])),
        "classes": [{"class": group, **_figures(rows, names)} for group, names in groups.items()],
    }


def _figures(rows: pl.DataFrame, names: tuple[str, ...]) -> dict[str, Any]:
    true, found = (pl.col(side).list.set_intersection(list(names)).list.len() > 0 for side in ("classes", "found"))
    weight, kept, p = pl.col("weight"), pl.col("verdict") == "kept", pl.col("p_conveyed")
    both, ours, theirs = (weight.filter(chosen).sum() for chosen in (true & found, found, true))
    finding = rows.select(
        statements=true.sum(), precision=both / ours, recall=both / theirs, f1=2 * both / (ours + theirs)
    )
    positive, negative = weight * kept, weight * ~kept
    # The weight of the lost statements that score lower, and half of those that score the same.
    lower = pl.col("so_far").last().over(p) - negative.sum().over(p) / 2
    estimated, labelled = ((weight * value).sum() / weight.sum() for value in (p, kept))
    judged = rows.filter(true, p.is_not_null(), pl.col("verdict").is_not_null()).sort(p)
    judging = judged.with_columns(so_far=negative.cum_sum()).select(
        judged=pl.len(),
        auc=(positive * lower).sum() / (positive.sum() * negative.sum()),
        estimated=estimated,
        labelled=labelled,
        bias=estimated - labelled,
    )
    return finding.hstack(judging).with_columns(ROUNDED).fill_nan(None).row(0, named=True)
