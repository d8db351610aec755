"""Draws a sample in two stages, with known chances: rounds by their size, then sentences by their promise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from holdover import schema
from holdover.errors import UsageError
from holdover.experiments.audit.sentences import FOUND, PASSED_OVER, all_sentences, read_events
from holdover.fleet.audit import Audited
from holdover.fleet.rates import When, select_rounds
from holdover.schema.labels import SAMPLES
from holdover.settings import ORIGINAL
from holdover.stats.lots import lots
from holdover.stats.sampling import pivotal, share_out
from holdover.store.tables import Tables

PER_CALL = 30
# A person has to read a summary for each group of rows.
PER_SUMMARY = 8
# The characters of a usual sentence, and of a short one. Only rounds that are drawn get split.
_USUAL_CHARS, _SHORT_CHARS = 70, 35


class Sample(NamedTuple):
    # Each round that could have been drawn, with the sentences `expected` of it.
    frame: pl.DataFrame
    # The columns of `draws` but for `sample`, and those of `all_sentences`.
    draws: pl.DataFrame
    summarisers: Sequence[str]

    @property
    def name(self) -> str:
        """The same for the same draws from the same rounds."""
        rounds = self.frame.select(pl.concat_str("round_id", "span_events", "summary_chars", separator="/"))
        parts = [*self.summarisers, *rounds.to_series(), *self.draws["address"]]
        return xxh3_64_hexdigest("\n".join(parts).encode())


def pair_up(summarisers: Sequence[str]) -> tuple[str, ...]:
    """One name is compared with the harness's own summariser."""
    names = tuple(dict.fromkeys(summarisers))
    if len(names) > 2:
        raise UsageError("a judge compares two summarisers at a time; give --summariser once or twice")
    return names if len(names) == 2 else tuple(dict.fromkeys([ORIGINAL, *names]))


def eligible_rounds(store: Tables, summarisers: Sequence[str], since: When, until: When) -> pl.DataFrame:
    """The scored rounds that each of the summarisers has summarised."""
    rounds = select_rounds(store, since, until).filter(status="scored")
    if rounds.is_empty():
        raise UsageError(f"{store.path} has no scored round to sample")
    for name in set(summarisers) - {ORIGINAL}:
        theirs = store.scan("summaries").filter(summariser=name, status="scored").select("round_id").collect()
        rounds = rounds.join(theirs, on="round_id", how="semi")
        if rounds.is_empty():
            raise UsageError(f"{name!r} has summarised none of these rounds; see holdover resummarise")
    return rounds


def draw(
    store: Tables, rounds: pl.DataFrame, earlier: Audited, summarisers: Sequence[str], size: int, group: int, seed: int
) -> Sample:
    """At most `size` sentences that the judge has not been given, about `group` to a summary."""
    random = np.random.default_rng(xxh3_64_intdigest(f"{seed}/{rounds.height}/{earlier.draws.height}".encode()))
    counted = store.scan("fates").filter(age=0).group_by("round_id").agg(statements=pl.len()).collect()
    rounds = rounds.join(counted, on="round_id", how="left").with_columns(pl.col("statements").fill_null(0))
    frame = draw_rounds(rounds, -(-size // group), group, random)
    chosen = frame.filter(pl.col("calls") > 0)
    sentences = all_sentences(store, chosen, read_events(store, chosen))
    sentences = sentences.join(earlier.draws, on=["round_id", "item_id"], how="anti", maintain_order="left")
    draws = draw_sentences(chosen, sentences, size, group if group == PER_CALL else None, random)
    columns = [name for name in SAMPLES.schema if name in schema.ROUNDS.schema]
    frame = frame.select(*columns, "expected", thinking=store.settings.thinking)
    return Sample(frame, draws, summarisers)


def draw_rounds(rounds: pl.DataFrame, calls: int, group: int, random: np.random.Generator) -> pl.DataFrame:
    """Give each round its `calls`, as it has `statements` and prose. Models, projects and sessions get their due."""
    rounds = rounds.sort("harness", "model", "project", "store_id", "round", "round_id")
    found, chars = rounds["statements"].to_numpy(), rounds["prose_chars"].to_numpy()
    # The last term leaves every round a chance, whatever the extractor made of it.
    sizes = (FOUND - PASSED_OVER) * found + PASSED_OVER * chars / _USUAL_CHARS + group / 5
    expected = share_out(calls, sizes, np.ceil(np.maximum(chars / _SHORT_CHARS, found + 1) / group))
    return rounds.with_columns(
        calls=pivotal(expected, random), round_chance=expected.clip(max=1), expected=expected * group
    )


def draw_sentences(
    chosen: pl.DataFrame, sentences: pl.DataFrame, size: int, most: int | None, random: np.random.Generator
) -> pl.DataFrame:
    """Give the drawn sentences their `chance` and `call`. With no `most` to a call, one round makes up for another."""
    rounds = chosen.select("round_id", "calls", "round_chance").join(
        sentences.group_by("round_id").len(), on="round_id"
    )
    rounds = rounds.sort("round_id")
    room = np.minimum(rounds["len"], rounds["calls"] * most) if most else rounds["len"]
    takes = pivotal(share_out(size, rounds["calls"], room), random)
    # In this order the sample is stratified by class and estimate.
    sentences = sentences.sort("round_id", "class_bits", "p_conveyed", "promise", "item_id")
    promises = np.split(sentences["promise"].to_numpy(), np.cumsum(rounds["len"].to_numpy())[:-1])
    within = [share_out(take, promise, 1) for take, promise in zip(takes, promises, strict=False)]
    taken = np.concatenate([[], *(pivotal(chances, random) for chances in within)]) > 0
    drawn = sentences.with_columns(within=np.concatenate([[], *within])).filter(taken).join(rounds, on="round_id")
    seed = int(random.integers(1 << 62))
    calls = (pl.len().over("round_id") / most).ceil().cast(pl.Int64) if most else pl.lit(1)
    drawn = (
        drawn.with_columns(lots(drawn["item_id"], seed))
        .sort("lot")
        .with_columns(hand=pl.format("{}/{}", "round_id", pl.int_range(pl.len()).over("round_id") % calls))
    )
    # Calls are made in random order, so those of a run that was cut short are a fair sample too.
    return (
        drawn.with_columns(
            call=lots(drawn["hand"], seed).rank("dense"), chance=pl.col("round_chance") * pl.col("within")
        )
        .sort("call", "lot")
        .drop("within", "calls", "round_chance", "len", "lot", "hand")
    )
