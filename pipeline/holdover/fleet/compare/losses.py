"""What to change: each summariser's losses by group, and the examples that tell its owner most."""

import polars as pl

from holdover.fleet.compare.answer import Changed, Example, Loss
from holdover.fleet.compare.evidence import Evidence
from holdover.fleet.rates import POSITION, REDUNDANCY
from holdover.survival.fates import LOST
from holdover.text.lemmas import english_stop_words
from holdover.text.tokens import words

_GROUP = ["summariser", "by", "group"]
_EXAMPLES = 3
# A smaller group is listed last, however it fared.
_SMALL_GROUP = 20
_TEXT = pl.col("text")
_LEANS_ON_CONTEXT = "but|so|and|or|also|instead|it|this|that|these|those|they|why|let me|wait|actually|yes|yeah|ok|good"
_HEDGES = "maybe|might|perhaps|probably|could|would|seems?|think|thinking|thoughts|hope|try|suggest|suggestion"
_QUARTERS = (0.0, 0.25, 0.5, 0.75)
_POSITION = POSITION.replace_strict(_QUARTERS, [f"{nth} quarter" for nth in ("first", "second", "third", "last")])
_REDUNDANCY = REDUNDANCY.replace_strict(_QUARTERS, ["said once", "partly repeated", "partly repeated", "repeated"])


def _telling() -> pl.Expr:
    """How well a statement stands alone as an example, from 0 to 1. Venting, questions and scraps of tables do not."""
    content = words(_TEXT).list.filter(~pl.element().is_in(english_stop_words())).list.n_unique()
    is_prose = _TEXT.str.count_matches(r"[\p{L} ]") >= 0.8 * _TEXT.str.len_chars()
    is_whole = ~_TEXT.str.contains(rf"[:?]\W*$|^\W*\||^\W*(?i:{_LEANS_ON_CONTEXT})\b")
    hedges = _TEXT.str.contains(rf"(?i)\b(?:{_HEDGES})\b")
    marks = (is_prose, is_whole, ~hedges, _TEXT.str.len_chars() <= 260)
    # What the user laid down, or the session came back to, is likelier to have mattered.
    weight = 1 + pl.col("classes").list.contains("constraint") + pl.col("redundancy").fill_null(0)
    weight += pl.col("classes").list.len() > 1
    return (content / 8).clip(0, 1) ** 2 * 0.3 ** pl.sum_horizontal(~mark for mark in marks) * weight / 4


def beside_first(evidence: Evidence, first: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Statements and details with `kept`, `lost` and `worth`, and the first's figures, where neither failed."""
    statements = evidence.statements.filter(~pl.col("failed")).with_columns(
        kept="in_order", lost=LOST, worth=_telling()
    )
    used = 1 + 4 * pl.col("needed").fill_null(False) + pl.col("uses").log1p()
    details = evidence.details.filter(~pl.col("failed")).with_columns(
        pl.col("kept").cast(pl.Float64), lost=~pl.col("kept"), worth=used / (1 + _TEXT.str.len_chars() / 200)
    )

    def beside(items: pl.DataFrame, key: list[str], *more: str) -> pl.DataFrame:
        theirs = items.filter(summariser=first).select(*key, "kept", "lost", *more).unique(key)
        return items.join(theirs, on=key, suffix="_first")

    return beside(statements, ["item_id"], "p_conveyed"), beside(details, ["round_id", "kind", "text"])


def by_group(statements: pl.DataFrame, details: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each group's sums, and its best examples. Those of several batches can be put end to end."""
    columns = ("summariser", "kept", "kept_first", "lost", "worth", "text", "address")
    groups = {
        "class": pl.col("classes"),
        "speaker": pl.col("speaker"),
        "position": _POSITION,
        "redundancy": _REDUNDANCY,
    }
    frames = [statements.select(*columns, by=pl.lit(by), group=group) for by, group in groups.items()]
    frames[0] = frames[0].explode("group")
    frames.append(details.select(*columns, by=pl.lit("kind"), group="kind"))
    items = pl.concat(frame.with_columns(pl.col("group").cast(pl.String)) for frame in frames).drop_nulls("group")
    sums = items.group_by(_GROUP).agg(pl.col("kept", "kept_first").sum(), total=pl.len())
    # The first summariser's choice to keep a thing is the best sign that it could be kept, and was worth it.
    worth = pl.col("worth") * (0.1 + pl.col("kept_first").clip(0)) * (1 - pl.col("kept").clip(0))
    return sums, best(items.filter("lost").with_columns(worth), _GROUP, 4 * _EXAMPLES)


def best(examples: pl.DataFrame, by: list[str], most: int) -> pl.DataFrame:
    ranked = examples.sort(-pl.col("worth").round(9), "address", "text")
    ranked = ranked.unique([*by, "text"], keep="first", maintain_order=True)
    # One long session would otherwise give them all.
    turn = pl.int_range(pl.len()).over(*by, pl.col("address").str.replace(r"/\d+/[^/]+$", ""))
    ranked = ranked.sort(-pl.col("worth").round(9) / (1 + turn), maintain_order=True)
    return ranked.filter(pl.int_range(pl.len()).over(by) < most)


def losses(sums: pl.DataFrame, examples: pl.DataFrame, name: str) -> list[Loss]:
    """The worst first: where it fell furthest behind the first summariser, and then where it kept least."""
    groups = sums.filter(summariser=name).group_by("by", "group").agg(pl.col("kept", "kept_first", "total").sum())
    groups = groups.with_columns((pl.col("kept", "kept_first") / pl.col("total")).clip(0, 1).round(10))
    behind = (pl.col("kept") - pl.col("kept_first")).clip(None, 0)
    own, shown, found = best(examples.filter(summariser=name), _GROUP, 4 * _EXAMPLES), set[str](), []
    for row in groups.sort(pl.col("total") < _SMALL_GROUP, behind, "kept", "by", "group").iter_rows(named=True):
        fresh = own.filter(~_TEXT.is_in(list(shown)), by=row["by"], group=row["group"]).head(_EXAMPLES)
        shown.update(fresh["text"])
        listed = [Example(*example) for example in fresh.select("text", "address").rows()]
        found.append(Loss(row["by"], row["group"], row["total"], row["kept"], row["kept_first"], listed))
    return found


def changed_hands(statements: pl.DataFrame, limit: int) -> pl.DataFrame:
    """The best `limit` that each summariser newly `lost`, or newly kept, with the `total` of each."""
    changed = statements.filter(pl.col("lost") != pl.col("lost_first"))
    clear = (pl.col("kept") - pl.col("kept_first")).abs() + (pl.col("p_conveyed") - pl.col("p_conveyed_first")).abs()
    key = ["summariser", "lost"]
    rows = changed.select(
        *key, "text", "classes", "address", "p_conveyed_first", "p_conveyed", pl.col("worth") * clear**2
    )
    totals = rows.group_by(key).agg(total=pl.len())
    return pl.concat([best(rows, key, limit), totals], how="diagonal")


def newly(changed: pl.DataFrame, name: str, limit: int, *, lost: bool) -> tuple[int, list[Changed]]:
    own = changed.filter(summariser=name, lost=lost)
    listed = best(own.drop_nulls("text"), ["lost"], limit)
    rows = listed.select("text", "classes", "address", "p_conveyed_first", "p_conveyed").rows()
    return int(own["total"].sum()), [Changed(*row) for row in rows]
