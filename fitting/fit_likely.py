"""Measure by owner how far `conveyed` is from the labelled rate, end to end, and write the likely range's errors.

usage: python fitting/fit_likely.py SHARED      (needs the `fit` extra; refit `p_conveyed` first)

An owner's `conveyed` is what `holdover rates` gives for the rounds that labels/scored.jsonl has labels in, moved as a
fit of `p_conveyed` without that owner would move it. The labelled rate counts the statements that the extractor
missed, and not those that it marked wrongly. The extractor cannot be fitted again without an owner, which flatters.
To make up for that, the luck of the few labels that an owner has is left in the spread.
"""

import json
import sys
import tempfile
from pathlib import Path

import polars as pl
from fit_conveyed import fit, gather
from scipy.stats import t

import holdover
from holdover.fleet import likely, rates
from holdover.settings import CLASSES, EXTRACTORS
from holdover.stats.contrast import ALL
from holdover.store.tables import Tables
from holdover.survival import conveyed

OWNER = r"/([^/]*?)--[^/]*/"
# An owner counts for a class with this many labels, and a class with fewer such owners borrows from the others.
FEWEST_LABELS, FEWEST_OWNERS = 10, 5


def held_out_shifts(shared: Path) -> pl.DataFrame:
    evidence = gather(shared)
    shipped = conveyed.probability(json.loads(conveyed.MODEL_PATH.read_text())["weights"])
    return pl.concat(
        theirs.select(
            pl.col("owner").first(),
            shift=(conveyed.probability(fit(evidence.filter(pl.col("owner") != owner))) - shipped).mean(),
        )
        for (owner,), theirs in evidence.group_by("owner")
    )


def errors_by_owner(store: Tables, labels: pl.DataFrame, shifts: pl.DataFrame) -> pl.DataFrame:
    file = pl.col("source_path").str.extract(r"/corpus/(.*)").alias("file")
    summaries = store.scan("events").filter(kind="summary").select(file, round="epoch", summary_line="line").collect()
    rounds = rates.select_rounds(store).with_columns(file, owner=pl.col("source_path").str.extract(OWNER))
    rounds = rounds.join(
        summaries.join(labels, on=["file", "summary_line"], how="semi"), on=["file", "round"], how="semi"
    )
    estimated = pl.concat(
        [rates.summarise(rates.tally(store, rounds, by), by) for by in (["owner", "class"], ["owner"])], how="diagonal"
    ).with_columns(pl.col("class").fill_null(ALL))
    weight = pl.col("weight")
    labelled = (
        labels.drop_nulls("verdict")
        .with_columns(pl.concat_list("classes", pl.lit(ALL)).alias("class"), owner=pl.col("file").str.extract(OWNER))
        .explode("class")
        .group_by("owner", "class")
        .agg(labels=pl.len(), labelled=(weight * (pl.col("verdict") == "kept")).sum() / weight.sum())
        .filter(pl.col("labels") >= FEWEST_LABELS)
    )
    errors = (
        labelled.join(estimated, on=["owner", "class"])
        .join(shifts, on="owner")
        .select("owner", "class", error=pl.col("labelled") - pl.col("conveyed") - pl.col("shift"))
    )
    decisions, reasons = (errors.filter(pl.col("class") == name) for name in ("decision", "reason"))
    gaps = decisions.join(reasons, on="owner").select(
        "owner", pl.lit(likely.GAP).alias("class"), error=pl.col("error") - pl.col("error_right")
    )
    return pl.concat([errors, gaps])


def describe(errors: pl.DataFrame, name: str) -> dict[str, float]:
    """A 95% prediction interval for the next owner's error."""
    theirs = errors.filter(pl.col("class") == name)
    if theirs.height < FEWEST_OWNERS:
        theirs = errors.filter(pl.col("class").is_in([*CLASSES, ALL]))
    error, owners = theirs["error"], theirs["owner"].n_unique()
    margin = t.ppf(0.975, owners - 1) * error.std() * (1 + 1 / owners) ** 0.5
    print(
        f"  {name}: {owners} owners, from {error.min():+.2f} to {error.max():+.2f}; {error.mean():+.2f} ± {margin:.2f}"
    )
    return {"mean": round(error.mean(), 2), "margin": round(margin, 2)}


def main(shared: Path) -> None:
    labels, shifts = pl.read_ndjson(shared / "labels/scored.jsonl", infer_schema_length=None), held_out_shifts(shared)
    found = {}
    for extractor in EXTRACTORS:
        with tempfile.TemporaryDirectory() as folder:
            store = holdover.run(shared / "corpus", Path(folder, "store"), extractor=extractor)
            errors = errors_by_owner(Tables(store.path), labels, shifts)
        print(f"{extractor}: labelled less conveyed")
        found[extractor] = {name: describe(errors, name) for name in (*CLASSES, ALL, likely.GAP)}
    likely.ERRORS.write_text(json.dumps(found, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
