"""Sets an audit of the public logs beside their published labels, and counts the labels that the estimate saves.

usage: python benchmarks/audit_corpus.py STORE SHARED

STORE is of SHARED/corpus, after `holdover calibrate` with a capable model.
"""

import sys
from pathlib import Path

import polars as pl

from holdover.fleet import rates
from holdover.fleet.audit import find_audit
from holdover.fleet.audit_rates import BITS, of_class
from holdover.schema.derived import wording
from holdover.stats.audited import fit_line
from holdover.store.tables import Tables

FILE = pl.col("source_path").str.extract(r"/corpus/(.*)").alias("file")
WEIGHT, KEPT = pl.col("weight"), pl.col("verdict") == "kept"


def labels_alone(labels: pl.DataFrame, bits: int, rate: float) -> tuple[float, int]:
    """The margin that the draw of sentences leaves; and how many it takes with equal chances and no estimate."""
    labels = of_class(labels, bits)
    found = pl.col("found").cast(pl.Float64)
    predicted = fit_line(labels).predict(found, found * pl.col("p_conveyed").fill_null(0))
    pull = pl.col("real") * (pl.col("survived") - rate)
    residual = pull - (predicted["kept"] - rate * predicted["total"])
    ours, spread = (WEIGHT * (WEIGHT - 1) * residual**2).sum(), (WEIGHT * pull**2).sum()
    margin, size = 1.96 * ours.sqrt() / (WEIGHT * pl.col("real")).sum(), WEIGHT.sum() / (1 + ours / spread)
    return labels.select(margin=margin, size=size.cast(pl.Int64)).row(0)


def kappa(both: pl.DataFrame, one: pl.Expr, other: pl.Expr) -> str:
    same, first, second = both.select(a=(one == other).mean(), b=one.mean(), c=other.mean()).row(0)
    chance = first * second + (1 - first) * (1 - second)
    return f"{same:.0%} of {both.height} (kappa {(same - chance) / (1 - chance):.2f}; {first:.0%} against {second:.0%})"


def main(store: Tables, shared: Path) -> None:
    published = pl.read_ndjson(shared / "labels/scored.jsonl", infer_schema_length=None)
    rounds = rates.select_rounds(store).with_columns(FILE)
    audit = find_audit(store, rounds)
    events = store.scan("events").select(FILE, "item_id", "line", "kind", round="epoch").collect()
    summaries = events.filter(kind="summary").join(
        published, left_on=["file", "line"], right_on=["file", "summary_line"]
    )
    theirs = rounds.join(summaries, on=["file", "round"], how="semi")
    for title, chosen in (("all rounds", rounds.filter(status="scored")), ("those with published labels", theirs)):
        print(f"{title}: {chosen.height}")
        for row in [*rates.rates_of(store, chosen).to_dicts(), *rates.gap_of(store, chosen).to_dicts()]:
            figures = (f"{name} {row[name]:.3f}" for name in row if row[name] and name[:4] in ("audi", "conv", "like"))
            print(f"  {row.get('class', 'gap')}: {row['labels']} labels, {', '.join(figures)}")
    for name, rate in rates.rates_of(store, rounds).drop_nulls("audited").select("class", "audited").rows():
        labelled = published.filter(pl.col("classes").list.contains(name))
        kept = labelled.select((WEIGHT * KEPT).sum() / WEIGHT.sum()).item()
        margin, alone = labels_alone(audit.labels, BITS[name], rate)
        print(
            f"{name}: published {kept:.3f} of {labelled.height}; the draw leaves {margin:.3f}, as {alone} alone would"
        )
    places = events.select("file", "line", event_id="item_id").unique()
    both = (
        audit.labels.join(places, on="event_id")
        .with_columns(said=wording(pl.col("text")))
        .join(published.with_columns(said=wording(pl.col("text"))), on=["file", "line", "said"])
    )
    print("any class:", kappa(both, *(pl.col(side).list.len() > 0 for side in ("classes", "classes_right"))))
    print("kept or not:", kappa(both.drop_nulls(["verdict", "verdict_right"]), KEPT, pl.col("verdict_right") == "kept"))


if __name__ == "__main__":
    main(Tables(sys.argv[1]), Path(sys.argv[2]))
