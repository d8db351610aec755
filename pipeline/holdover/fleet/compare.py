"""Two cohorts of rounds, or two summarisers on the same statements. Verdicts are for the second against the first."""

from typing import Any

import polars as pl

from holdover.errors import UsageError
from holdover.fleet import rates
from holdover.fleet.cohorts import cohort
from holdover.fleet.rates import tally_rounds
from holdover.settings import CLASSES, CONVEYED_FROM, ORIGINAL
from holdover.stats.contrast import ALL, beyond_noise, contrast, stratum
from holdover.stats.intervals import ROUNDED
from holdover.store.tables import Tables

# The chance of any verdict but "no difference" between summarisers that are the same.
ERROR_RATE = 0.05
OBSERVATIONAL = (
    "This is observational. It is adjusted for round and span size, but the cohorts may differ in people, projects "
    "and models too. To compare summarisers alone, use resummarise and --paired."
)


def compare_cohorts(
    store: Tables, column: str, first: str, second: str, since: rates.When = None, until: rates.When = None
) -> dict[str, Any]:
    rounds = rates.select_rounds(store, since, until)
    in_first, in_second = cohort(rounds, column, first), cohort(rounds, column, second)
    if both := (in_first & in_second).sum():
        raise UsageError(f"{both} rounds are in both {first!r} and {second!r}; the cohorts must not overlap")
    sided = rounds.select(
        "round_id", "store_id", "status", "summary_tokens", stratum([column]), second=in_second
    ).filter(in_first | in_second)
    rows = tally_rounds(store, sided).join(sided.select("round_id", "stratum", "second"), on="round_id")
    answer = _answer(rows, sided, (first, second))
    notes = [OBSERVATIONAL]
    if answer["overall"] and answer["overall"]["comparable"] < 0.5:
        notes.append("Most of these rounds have no like in the other cohort, so the change rests on few of them.")
    return {"kind": "cohorts", "by": column, **answer, "notes": notes}


def compare_paired(
    store: Tables, first: str, second: str, since: rates.When = None, until: rates.When = None, limit: int = 10
) -> dict[str, Any]:
    rounds = rates.select_rounds(store, since, until)
    summaries = [_summaries(store, rounds, name) for name in (first, second)]
    tried = summaries[0].join(summaries[1], on="round_id", how="semi").select("round_id")
    sided = pl.concat(
        found.join(tried, on="round_id").with_columns(second=bool(side)) for side, found in enumerate(summaries)
    )
    common = sided.filter((pl.col("status") == "scored").all().over("round_id"))
    paired = (
        _fates(store, first)
        .join(_fates(store, second), on=["round_id", "item_id"], suffix="_second")
        .join(
            rounds.lazy().join(common.lazy(), on="round_id", how="semi").select("round_id", "store_id"), on="round_id"
        )
        .join(store.scan("statements").select("item_id", "classes"), on="item_id")
        .collect(engine="streaming")
    )
    rows = pl.concat(
        paired.select(
            "store_id",
            pl.concat_list("classes", pl.lit(ALL)).alias("class"),
            statements=1,
            quoted=pl.col(f"quoted{suffix}").cast(pl.Int64),
            conveyed=f"p_conveyed{suffix}",
            stratum=0,
            second=bool(suffix),
        ).explode("class")
        for suffix in ("", "_second")
    )
    answer = _answer(rows, sided, (first, second), lengths=common)
    notes = []
    if left_out := tried.height - common.height // 2:
        notes.append(f"{left_out} of {tried.height} rounds are left out, as one of their two summaries is unknown.")
    if bare := common.filter(~pl.col("tool_output"))["round_id"].n_unique():
        notes.append(f"{bare} rounds were summarised without their tool output, as the log was gone.")
    return {"kind": "paired", **answer, **_changed(store, rounds, paired, limit), "notes": notes}


def _summaries(store: Tables, rounds: pl.DataFrame, name: str) -> pl.DataFrame:
    columns = ("round_id", "status", "summary_tokens")
    if name == ORIGINAL:
        return rounds.select(*columns, tool_output=True)
    known = store.scan("summaries").select("summariser", *columns, "tool_output").collect()
    if name not in known["summariser"]:
        names = ", ".join([ORIGINAL, *known["summariser"].unique().sort()])
        raise UsageError(f"no summariser {name!r}; choose from {names}, or add one with `holdover resummarise`")
    return known.filter(summariser=name).drop("summariser").join(rounds, on="round_id", how="semi")


def _fates(store: Tables, name: str) -> pl.LazyFrame:
    fates = (
        store.scan("fates").filter(age=0) if name == ORIGINAL else store.scan("summary_fates").filter(summariser=name)
    )
    return fates.select("round_id", "item_id", "quoted", "p_conveyed")


def judge_classes(rows: pl.DataFrame) -> tuple[str, pl.DataFrame]:
    """The verdict, and the contrast of each class. All statements together decide; failing that, any one class does."""
    change = (
        pl.when(beyond_noise(ERROR_RATE / 2))
        .then(pl.lit("worse"))
        .when(beyond_noise(ERROR_RATE / 2, rise=True))
        .then(pl.lit("better"))
        .when("thin")
        .then(pl.lit("too_little_data"))
        .otherwise(pl.lit("no_difference"))
    )
    found = contrast(rows, ["class"]).with_columns(ROUNDED, verdict=change)
    found = found.sort(pl.col("class").cast(pl.Enum([ALL, *CLASSES])))
    verdicts = found["verdict"].to_list() or ["too_little_data"]
    clear = [verdict for verdict in ("worse", "better") if verdict in verdicts]
    return verdicts[0] if verdicts[0] in clear or not clear else clear[0], found


def _answer(
    rows: pl.DataFrame, sided: pl.DataFrame, names: tuple[str, str], lengths: pl.DataFrame | None = None
) -> dict[str, Any]:
    verdict, found = judge_classes(rows)
    overall, by_class = next(iter(found.to_dicts()), None), found.slice(1).to_dicts()
    sides: dict[str, dict[str, Any]] = {}
    for side, name in zip(("first", "second"), names, strict=True):
        own = pl.col("second") == (side == "second")
        tokens = (sided if lengths is None else lengths).filter(own, status="scored")["summary_tokens"]
        kept = rows.filter(own, pl.col("class") == ALL).select(pl.col("quoted", "conveyed").sum()).row(0, named=True)
        total = int(tokens.sum())
        sides[side] = {
            "name": name,
            "rounds": len(tokens),
            "unknown_rounds": sided.filter(own, status="unknown").height,
            "summary_tokens": tokens.mean(),
            **{f"{rule}_per_1000_tokens": 1000 * count / total if total else None for rule, count in kept.items()},
        }
    before, after = (side["summary_tokens"] for side in sides.values())
    ratio = after / before if before and after else None
    return {"verdict": verdict, **sides, "length_ratio": ratio, "overall": overall, "by_class": by_class}


def _changed(store: Tables, rounds: pl.DataFrame, paired: pl.DataFrame, limit: int) -> dict[str, Any]:
    """The statements that one summariser kept and the other lost, the clearest first."""
    before, after = (pl.col(f"quoted{end}") | (pl.col(f"p_conveyed{end}") >= CONVEYED_FROM) for end in ("", "_second"))
    answer: dict[str, Any] = {}
    for key, changed in (("newly_lost", before & ~after), ("newly_kept", after & ~before)):
        found = paired.filter(changed).sort(-(pl.col("p_conveyed") - pl.col("p_conveyed_second")).abs(), "item_id")
        shown = found.head(limit)
        statements = store.scan_around("statements", rounds.join(shown, on="round_id", how="semi"))
        texts = statements.filter(pl.col("item_id").is_in(shown["item_id"].implode())).select(
            "item_id", "text", "address"
        )
        listed = shown.join(texts.collect(), on="item_id", maintain_order="left")
        answer[f"{key}_total"] = found.height
        answer[key] = listed.select(
            "text", "classes", "address", p_first="p_conveyed", p_second="p_conveyed_second"
        ).to_dicts()
    return answer


def tripped(comparison: dict[str, Any], gate: bool, max_length_ratio: float | None) -> list[str]:
    """Why the gate trips, if it does."""
    ratio, causes = comparison["length_ratio"], []
    if gate and comparison["verdict"] == "worse":
        causes.append("the second is worse")
    if gate and comparison["verdict"] == "too_little_data":
        causes.append("there is too little data to tell")
    if max_length_ratio and ratio and ratio > max_length_ratio:
        causes.append(f"its summaries are {ratio:.2f} times as long, past {max_length_ratio:g}")
    return causes
