"""Score the shipped extractor and `p_conveyed` on the model-labelled sentences. It fits nothing, and needs no torch.

usage: python fitting/score_shipped.py SHARED      (SHARED has `corpus/` and `labels/`)
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from extractor_data import classes, f1, read_events, read_labels, to_sentences
from scipy.stats import mannwhitneyu

from holdover.extract import learned
from holdover.extract.learned.network import OUTPUTS
from holdover.score import score_against
from holdover.settings import CLASSES, Settings


def main(shared: Path) -> None:
    events = read_events(shared / "corpus")
    sentences = to_sentences(events)
    labels = read_labels(shared / "labels/scored.jsonl", sentences)
    margins = learned.fitted_margins(sentences["text"], sentences["place"].to_numpy(), sentences["block"])
    for output, score in zip(OUTPUTS, f1(labels, sentences, margins), strict=True):
        print(f"F1, {output}: {score:.3f}")

    summaries = events.filter(kind="summary").select("file", summary="text", summary_line="line")
    summaries = summaries.with_row_index("round_row")
    labels = labels.drop_nulls(["verdict", "row"])
    ours = sentences[labels["row"]]
    found = [np.array(CLASSES)[flags].tolist() for flags in classes(ours, margins[labels["row"]])[:, 1:]]
    statements = labels.with_columns(ours["text"], classes=pl.Series(found, dtype=pl.List(pl.String)))
    statements = statements.join(summaries.drop("summary"), on=["file", "summary_line"])
    scored = score_against(statements, summaries, Settings())
    kept, p_conveyed = scored["verdict"] == "kept", scored["p_conveyed"]
    auc = mannwhitneyu(p_conveyed.filter(kept), p_conveyed.filter(~kept)).statistic / (kept.sum() * (~kept).sum())
    estimated, labelled = (np.average(values, weights=scored["weight"]) for values in (p_conveyed, kept))
    print(f"p_conveyed, {scored.height} verdicts: AUC {auc:.3f}, mean {estimated:.3f}, labelled as kept {labelled:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
