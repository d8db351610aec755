"""Refit the model that tells a reworded claim from an invented one, and print its accuracy on logs that were held out.

usage: python fitting/fit_rewording.py CLAIMS.jsonl      (needs the `fit` extra)

Each line has `log` (a path), `claim`, and `kind`. Those of kind `reworded`, `invented` and `opposite` are fitted.
"""

import json
import sys

import polars as pl
from sklearn.linear_model import LogisticRegression

from holdover.readers.locate import find_session
from holdover.session.framed import framed
from holdover.session.scored import held_in
from holdover.session.sentences import all_prose
from holdover.session.verify import rewording
from holdover.session.verify.evidence import alike_passages, unframed
from holdover.settings import Settings

# The share of `invented` claims that may pass. These should be a natural mix; `opposite` ones only add hard cases.
ERROR_RATE = 0.0125


def gather(claims: pl.DataFrame) -> pl.DataFrame:
    """The evidence for each claim and each passage that is like it, the most alike first."""
    found = []
    for (log,), theirs in claims.with_row_index("id").group_by("log", maintain_order=True):
        session = held_in(framed(find_session(log)), Settings())
        passages = alike_passages(unframed(theirs["claim"].to_list()), all_prose(session))
        found.append(rewording.compare(passages).hstack(theirs.select("id", "log", "kind")[passages["claim"]]))
    return pl.concat(found).with_columns(true=pl.col("kind") == "reworded")


def fit(evidence: pl.DataFrame) -> dict[str, float]:
    # No passage proves an invention, but only the most alike one is sure to be a true claim's source.
    sure = evidence.filter(~pl.col("true") | pl.col("id").is_first_distinct()).filter(~pl.col("doubtful"))
    model = LogisticRegression(C=3, max_iter=1000).fit(sure.select(**rewording.FEATURES), sure["true"])
    return dict(
        zip([*rewording.FEATURES, "intercept"], [*model.coef_[0].tolist(), model.intercept_.item()], strict=True)
    )


def main(claims: pl.DataFrame) -> None:
    evidence = gather(claims).with_columns(fold=pl.col("log").rank("dense") % 10)
    held_out = pl.concat(
        theirs.with_columns(odds=rewording.log_odds(fit(evidence.filter(pl.col("fold") != fold))))
        for (fold,), theirs in evidence.group_by("fold")
    )
    best = held_out.group_by("id", "kind").agg(pl.max("odds"))
    totals = dict(claims["kind"].value_counts().rows())
    threshold = best.filter(kind="invented")["odds"].sort(descending=True)[int(ERROR_RATE * totals["invented"])]
    for kind, total in sorted(totals.items()):
        print(f"{kind}, logs held out: {best.filter(pl.col('odds') > threshold, kind=kind).height} of {total} pass")
    weights = fit(evidence)
    weights["intercept"] -= threshold
    rounded = {name: round(weight, 3) for name, weight in weights.items()}
    rewording.MODEL_PATH.write_text(json.dumps(rounded, indent=2) + "\n")


if __name__ == "__main__":
    main(pl.read_ndjson(sys.argv[1]).filter(pl.col("kind").is_in(["reworded", "invented", "opposite"])))
