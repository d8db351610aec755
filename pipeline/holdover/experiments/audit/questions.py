"""Turns drawn sentences into the judge's questions, with secrets masked before anything is cut short."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from holdover import extract, schema
from holdover.experiments.audit.judging import Question, pose
from holdover.experiments.audit.prompt import Claim, Sentence
from holdover.experiments.audit.sample import PER_CALL
from holdover.experiments.audit.sentences import all_sentences, read_events
from holdover.privacy.known import KnownSecrets, messages
from holdover.privacy.masking import for_model, repository_names
from holdover.settings import ORIGINAL
from holdover.stats.lots import lots
from holdover.store.tables import Tables
from holdover.text.tokens import tokens, words

_CLAIMS_PER_CALL, _PASSAGES, _STRANGERS = 4, 3, 500


class Masking(NamedTuple):
    redact: bool = False
    send_secrets: bool = False

    def of(self, rounds: pl.DataFrame, events: pl.DataFrame) -> Callable[[pl.DataFrame, Sequence[str]], pl.DataFrame]:
        """What masks some columns of a frame that quotes from these rounds' sessions."""
        names = repository_names(rounds["project"].unique())
        known = None if self.send_secrets and not self.redact else KnownSecrets(messages(events))
        return lambda frame, columns: frame.with_columns(
            pl.Series(name, for_model(frame[name].to_list(), names, known, **self._asdict()), pl.String)
            for name in columns
        )


class Call(NamedTuple):
    # Rows of `draws`, each with the `summariser` whose summary it is read against.
    draws: pl.DataFrame
    # With two summarisers: the summary's own sentences that are held against the log, each with its `chance`.
    claims: pl.DataFrame | None


def read_summaries(store: Tables, rounds: pl.DataFrame, events: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """The `summary` of each `round_id` and `summariser`."""
    own = schema.with_summaries(rounds, events).select("round_id", "summary", summariser=pl.lit(ORIGINAL))
    others = store.scan("summaries").filter(pl.col("summariser").is_in(names), status="scored")
    others = others.join(rounds.lazy(), on="round_id", how="semi").sort("made")
    theirs = others.select("round_id", summary="text", summariser="summariser").collect()
    latest = pl.concat([own, theirs]).unique(["round_id", "summariser"], keep="last", maintain_order=True)
    return latest.filter(pl.col("summariser").is_in(names))


def questions(store: Tables, asked: pl.DataFrame, masking: Masking, *, paired: bool) -> Iterator[tuple[Call, Question]]:
    """One for each `sample`, `call` and `summariser` of these draws, in their order."""
    if asked.is_empty():
        return
    rounds = store.scan("rounds").join(asked.lazy(), on="round_id", how="semi").collect()
    events = read_events(store, rounds)
    sentences = all_sentences(store, rounds, events)
    shown = asked.select("item_id", "text", "speaker", "store_id").unique("item_id", maintain_order=True)
    shown = shown.join(sentences.select("item_id", "before", "after", "class_bits"), on="item_id", how="left")
    mask = masking.of(rounds, events)
    shown = mask(shown.with_columns(pl.col("before", "after").fill_null("")), ["text", "before", "after"])
    as_shown = dict(zip(shown["item_id"], map(Sentence._make, shown.select(Sentence._fields).rows()), strict=True))
    project_of = dict(rounds.select("store_id", "project").rows())
    pool = shown.filter(pl.col("class_bits") > 0).bottom_k(_STRANGERS, by="item_id").sort("item_id")

    summaries = read_summaries(store, rounds, events, asked["summariser"].unique().to_list())
    summaries = mask(summaries, ["summary"]).with_row_index("round_row")
    passages = extract.split_summaries(summaries, store.settings).group_by("round_row").agg("text")
    summaries = summaries.join(passages, on="round_row", how="left").with_columns(pl.col("text").fill_null([]))
    by_round = summaries.rows_by_key(["round_id", "summariser"], named=True, unique=True)
    grounds = mask(_grounds(store, rounds, events), ["text"]) if paired else None

    for _, draws in asked.group_by("sample", "call", "summariser", maintain_order=True):
        first = draws.row(0, named=True)
        summary = by_round[first["round_id"], first["summariser"]]
        # Sessions of one project may well say the same things.
        project = project_of[first["store_id"]]
        strangers = [
            as_shown[item]
            for item, session in pool.select("item_id", "store_id").rows()
            if session != first["store_id"] and (project is None or project_of[session] != project)
        ]
        claims = (
            None if grounds is None else _claims(summary["text"], draws, grounds.filter(round_id=first["round_id"]))
        )
        posed = [] if claims is None else list(map(Claim._make, claims.select(Claim._fields).rows()))
        own = [as_shown[item] for item in draws["item_id"]]
        yield Call(draws, claims), pose(summary["summary"], summary["text"], own, strangers, posed)


def _grounds(store: Tables, rounds: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """What the store has of each summariser's input: the span's prose and tool calls, and the summary before it."""
    of_round = pl.when(kind="summary").then(pl.col("epoch") + 1).otherwise("cut_round")
    blocks = (
        events.with_columns(
            round=of_round, text=pl.coalesce("text", pl.concat_str("target", "error", ignore_nulls=True))
        )
        .join(rounds.select(*schema.READING, "round", "round_id"), on=[*schema.READING, "round"], maintain_order="left")
        .with_row_index("block")
    )
    split = extract.split(blocks, store.settings, with_code=True)
    theirs = blocks.select("round_id", "speaker")[split["block"]]
    return split.with_columns(theirs).select("round_id", text=pl.format("{}: {}", "speaker", "text"))


def _claims(passages: list[str], draws: pl.DataFrame, grounds: pl.DataFrame) -> pl.DataFrame:
    """A few of the summary's sentences at random, each with the `passages` of the log that share its rarest words."""
    first, text = draws.row(0, named=True), pl.col("text")
    claims = pl.DataFrame({"text": passages}, {"text": pl.String}).filter(text.str.len_chars() >= 20).unique()
    chance = min(1, first["expected"] / PER_CALL) * min(1, _CLAIMS_PER_CALL / max(1, claims.height))
    claims = claims.with_columns(lots(claims["text"], first["call"])).sort("lot").head(_CLAIMS_PER_CALL)
    said = grounds.unique("text").select(passage="text", word=tokens(words(text))).explode("word")
    closest = (
        claims.select("text", word=tokens(words(text)))
        .explode("word")
        .join(said.with_columns(rarity=1 / pl.len().over("word").sqrt()), on="word")
        .group_by("text", "passage")
        .agg(pl.col("rarity").sum().round(6))
        .sort("rarity", "passage", descending=True)
        .group_by("text")
        .agg(passages=pl.col("passage").head(_PASSAGES))
    )
    return claims.join(closest, on="text", how="left", maintain_order="left").select(
        "text",
        pl.col("passages").fill_null([]),
        *(pl.lit(first[name]).alias(name) for name in ("sample", "round_id", "store_id", "summariser")),
        # Each of a round's calls stands for its part of the summary.
        chance=pl.lit(chance * first["round_calls"], pl.Float64),
    )
