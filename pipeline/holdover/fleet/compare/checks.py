"""The verdict on two summarisers: any one check can make it `worse`, and all must hold for `better`."""

import polars as pl

from holdover.fleet.compare.answer import Check, Verdict
from holdover.schema.details import KINDS
from holdover.settings import CLASSES
from holdover.stats.contrast import MIN_CHANGE, p_of_drop
from holdover.stats.intervals import ROUNDED, THIN_SESSIONS

# Between summarisers that are the same, the chance of `worse` from all checks together, and that of `better`.
FALSE_WORSE, FALSE_BETTER = 0.04, 0.01
IN_ORDER, AUDITED, LATER, DETAILS, NEEDED = "in_order", "audited", "in_order_later", "details", "details_needed"
INVENTED, FAILED, LENGTH = "invented", "failed", "length"
CONTRADICTED, UNFOUNDED = "contradicted", "claims_invented"
# Each check, in the order shown, with what it counts.
TITLES = {
    AUDITED: "statements kept, by the judge",
    **{f"{AUDITED}_{name}": f"{name} statements kept, by the judge" for name in CLASSES},
    CONTRADICTED: "statements contradicted, by the judge",
    UNFOUNDED: "claims invented, by the judge",
    IN_ORDER: "statements conveyed in order",
    **{f"{IN_ORDER}_{name}": f"{name} statements conveyed in order" for name in CLASSES},
    LATER: "statements still in later summaries",
    f"{DETAILS}_file_edited": "edited files kept",
    f"{DETAILS}_file_read": "read files kept",
    **{f"{DETAILS}_{kind}": f"{kind}s kept" for kind in KINDS if not kind.startswith("file_")},
    f"{DETAILS}_task": "open tasks kept",
    NEEDED: "needed details kept",
    INVENTED: "details invented per summary",
    FAILED: "rounds failed",
    LENGTH: "length",
}
_LESS_IS_BETTER = (INVENTED, FAILED, CONTRADICTED, UNFOUNDED)
# To invent or contradict less takes no more than to say less.
_CANNOT_WIN = (INVENTED, CONTRADICTED, UNFOUNDED)
_MIN_INVENTED = 0.1


def decide(
    changes: pl.DataFrame, max_length_ratio: float | None = None, comparisons: int = 1
) -> tuple[Verdict, list[Check]]:
    """From a row of `paired_change` for each check. The chance of a false verdict is shared among `comparisons`."""
    measure = pl.col("measure")
    order = measure.cast(pl.Enum(list(TITLES)))
    tested = changes.filter(measure.is_in(list(TITLES)), measure != LENGTH).sort(order)
    sign = pl.when(measure.is_in(_LESS_IS_BETTER)).then(-1).otherwise(1)
    tested = tested.with_columns(p_of_drop(tested.with_columns(pl.col("change") * sign)))
    p, gain = pl.col("p"), pl.col("change") * sign
    least = pl.when(measure == INVENTED).then(_MIN_INVENTED).otherwise(MIN_CHANGE)
    tests = p.count() * comparisons
    verdict = (
        pl.when(p * tests <= FALSE_WORSE, gain <= -least)
        .then(pl.lit("worse"))
        .when((1 - p) * tests <= FALSE_BETTER, gain >= least)
        .then(pl.lit("better"))
        .when(pl.when(measure == IN_ORDER).then("thin").otherwise(pl.col("sessions") < THIN_SESSIONS))
        .then(pl.lit("too_little_data"))
        .otherwise(pl.lit("no_difference"))
    )
    # Short of proof, a check whose own interval shows a loss still keeps the verdict from `better`.
    doubted = (pl.max_horizontal(pl.col("low") * sign, pl.col("high") * sign) < 0) & (gain <= -least)
    tested = tested.with_columns(verdict=verdict, doubted=doubted.fill_null(False))
    most = pl.when(measure == INVENTED).then(float("inf")).otherwise(1.0)
    tested = tested.with_columns(pl.col("low", "high").clip(-most, most))
    if max_length_ratio:
        too_long = pl.when(pl.col("second") > max_length_ratio).then(pl.lit("worse")).otherwise(pl.lit("no_difference"))
        length = changes.filter(measure == LENGTH).with_columns(verdict=too_long)
        tested = pl.concat([tested, length], how="diagonal")
    figures = tested.select("measure", "first", "second", "change", "low", "high", "sessions", "verdict")
    checks = [Check(*row) for row in figures.with_columns(ROUNDED, passed=pl.col("verdict") != "worse").iter_rows()]
    enough = tested.filter(measure.is_in([AUDITED, IN_ORDER]), ~pl.col("thin")).height > 0
    return _overall(checks, enough, tested["doubted"].any()), checks


def _overall(checks: list[Check], enough: bool, doubted: bool) -> Verdict:
    if not all(check.passed for check in checks):
        return "worse"
    if not enough:
        return "too_little_data"
    won = any(check.verdict == "better" and check.name not in _CANNOT_WIN for check in checks)
    return "better" if won and not doubted else "no_difference"


def with_audit(changes: pl.DataFrame, audited: pl.DataFrame) -> pl.DataFrame:
    """With the judge's differences in place of the checks that go by a statement's or a task's words."""
    names = {"all": AUDITED, "invented": UNFOUNDED} | {name: f"{AUDITED}_{name}" for name in CLASSES}
    by_words = pl.col("measure").is_in([IN_ORDER, f"{DETAILS}_task", *(f"{IN_ORDER}_{name}" for name in CLASSES)])
    theirs = audited.with_columns(pl.col("measure").replace(names), thin=False).select(changes.columns)
    return pl.concat([changes.filter(~by_words), theirs], how="vertical_relaxed")


def explain(verdict: Verdict, checks: list[Check], on_conveyed: Verdict) -> str | None:
    """Why the verdict is not the one that word overlap gives."""
    if verdict == on_conveyed:
        return None
    opening = f"Word overlap alone would say {on_conveyed.replace('_', ' ')}, but"
    failed = [TITLES[check.name] for check in checks if not check.passed and not _is_of_class(check, checks)]
    if failed:
        return f"{opening} it does worse on {_listed(failed)}."
    if verdict == "too_little_data":
        return f"{opening} there is too little data to show that all checks hold."
    gains = [check for check in checks if check.verdict == "better" and check.name not in _CANNOT_WIN]
    won = [TITLES[check.name] for check in gains if not _is_of_class(check, checks)]
    if verdict == "better":
        return f"{opening} it does better on {_listed(won)}, and worse on nothing."
    if won:
        return f"{opening} its gain on {_listed(won)} comes with a likely loss on another check."
    if any(check.name == AUDITED for check in checks):
        return f"{opening} the judge, who reads for meaning, finds no difference beyond noise."
    return f"{opening} once only words in order count, and line breaks do not, no check differs beyond noise."


def _is_of_class(check: Check, checks: list[Check]) -> bool:
    """It is of one class, and the check of all statements says the same."""
    whole, _, name = check.name.rpartition("_")
    return name in CLASSES and any(other.name == whole and other.verdict == check.verdict for other in checks)


def _listed(titles: list[str]) -> str:
    return titles[0] if len(titles) == 1 else f"{'; '.join(titles[:-1])}; and {titles[-1]}"
