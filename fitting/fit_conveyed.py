"""Refit `p_conveyed`, and print its accuracy on repositories that were held out.

usage: python fitting/fit_conveyed.py SHARED      (needs the `fit` extra; refit the extractor first)

SHARED has `corpus/` and `labels/`. The verdicts of labels/scored.jsonl and of added_verdicts.csv are fitted, with
`partial` counting as lost.
"""

import json
import sys
import zlib
from pathlib import Path

import numpy as np
import polars as pl
from extractor_data import read_added_verdicts, read_events, read_labels, to_sentences
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from holdover import extract
from holdover.extract import learned
from holdover.settings import CLASSES, Settings
from holdover.survival import conveyed
from holdover.survival.encoding import encode
from holdover.text.tokens import words


def gather(shared: Path) -> pl.DataFrame:
    """The evidence for each label with a verdict. Its `classes` are the extractor's, as they will be in use."""
    events = read_events(shared / "corpus")
    sentences = to_sentences(events)
    scored = read_labels(shared / "labels/scored.jsonl", sentences).drop_nulls(["verdict", "row"])
    added = read_added_verdicts(sentences).select("row", "file", "owner", "summary_line", "verdict", weight=1.0)
    labels = pl.concat([scored.select(*added.columns, "classes"), added], how="diagonal")
    ours = sentences[labels["row"]]
    margins = learned.fitted_margins(sentences["text"], sentences["place"].to_numpy(), sentences["block"])
    found = learned.all_classes(margins[labels["row"]], ours["text"], ours["speaker"] == "user")
    summaries = (
        events.filter(kind="summary").select("file", summary="text", summary_line="line").with_row_index("round_row")
    )
    statements = labels.with_columns(
        ours["text"],
        labelled="classes",
        classes=pl.Series([np.array(CLASSES)[row].tolist() for row in found], dtype=pl.List(pl.String)),
    ).join(summaries.drop("summary"), on=["file", "summary_line"], maintain_order="left")
    statements = statements.with_columns(words=words(pl.col("text")), kept=pl.col("verdict") == "kept")
    passages = extract.split_summaries(summaries, Settings())
    pairs = statements.select("round_row").with_row_index("statement")
    evidence = conveyed.gather_evidence(statements, passages, pairs, encode(statements, passages))
    return evidence.hstack(statements.select("owner", "labelled", "kept", "weight"))


def fit(evidence: pl.DataFrame) -> dict[str, float]:
    model = LogisticRegression(C=10).fit(evidence.select(**conveyed.FEATURES), evidence["kept"])
    weights = zip([*conveyed.FEATURES, "intercept"], [*model.coef_[0], *model.intercept_], strict=True)
    return {name: round(float(weight), 4) for name, weight in weights}


def describe(name: str, rows: pl.DataFrame, classes: str) -> None:
    def rate(value: str, among: pl.Expr) -> float:
        return rows.filter(among).select((pl.col(value) * pl.col("weight")).sum() / pl.col("weight").sum()).item()

    decision, reason = (pl.col(classes).list.contains(name) for name in ("decision", "reason"))
    gaps = [rate(value, decision) - rate(value, reason) for value in ("p", "kept")]
    print(
        f"{name}: {rows.height} statements, AUC {roc_auc_score(rows['kept'], rows['p']):.3f}, "
        f"estimated {rate('p', pl.lit(True)):.3f}, labelled {rate('kept', pl.lit(True)):.3f}; "
        f"decisions less reasons: estimated {gaps[0]:.3f}, labelled {gaps[1]:.3f}"
    )


def main(shared: Path) -> None:
    evidence = gather(shared)
    held_out = pl.concat(
        theirs.with_columns(p=conveyed.probability(fit(evidence.filter(pl.col("owner") != owner))))
        for (owner,), theirs in evidence.group_by("owner")
    )
    scored, found = pl.col("labelled").is_not_null(), pl.col("classes").list.len() > 0
    describe("owners held out, scored.jsonl", held_out.filter(scored), "labelled")
    describe("  those found, by the extractor's classes", held_out.filter(scored, found), "classes")
    describe("owners held out, added verdicts, by the extractor's classes", held_out.filter(~scored), "classes")
    bands = held_out.group_by(band=(pl.col("p") * 5).floor().clip(0, 4) / 5)
    print(bands.agg(pl.len(), pl.col("p", "kept").mean()).sort("band"))
    weights = fit(evidence)
    version = f"{zlib.crc32(json.dumps(weights).encode()):08x}"
    conveyed.MODEL_PATH.write_text(json.dumps({"version": version, "weights": weights}, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
