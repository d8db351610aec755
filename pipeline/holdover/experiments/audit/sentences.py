"""All the sentences of some rounds, statements or not, with their surroundings and how likely each is to matter."""

import numpy as np
import polars as pl

from holdover import extract, schema
from holdover.extract import learned
from holdover.extract.learned.network import places
from holdover.extract.statements import pick_sentences, place_sentences
from holdover.fleet.audit import COUNTED, is_sampled
from holdover.schema.derived import wording
from holdover.settings import CLASSES, Settings
from holdover.slices import PROSE_BYTES, by_size
from holdover.store.tables import Tables
from holdover.text import languages

_READING = list(schema.READING)
# A sentence's chance goes with the root of how likely it is a statement, which gives the narrowest interval. The floor
# keeps a rare find from weighing too much, and the rarer classes are drawn more often so that they get a rate too.
FOUND, PASSED_OVER, _FLOOR, _FOREIGN = 1.0, 0.3, 0.15, 0.6
_RARER = {"constraint": 2.0, "rejected": 1.3}
_COLUMNS = ("round_id", "store_id", "address", "item_id", "event_id", "speaker", "text", "before", "after")


def read_events(store: Tables, rounds: pl.DataFrame) -> pl.DataFrame:
    """The events of these rounds' sessions, in order."""
    events = store.scan_around("events", rounds).join(rounds.lazy(), on=_READING, how="semi")
    return events.sort(*_READING, "sequence").collect()


def all_sentences(store: Tables, rounds: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Those that a rate would count, with `before`, `after`, `promise`, and our `class_bits` and `p_conveyed`."""
    settings, wanted = store.settings, pl.col("round_id").is_in(rounds["round_id"].implode())
    last = rounds.group_by(_READING).agg(last=pl.col("round").max())
    spans = store.scan("rounds").filter(status="scored").collect().join(last, on=_READING)
    spans = spans.filter(pl.col("round") <= pl.col("last")).sort(*_READING, "round").with_row_index("round_row")
    events = events.with_columns(
        session=pl.col("reading_id").rle_id(), next_kind=pl.col("kind").shift(-1).over(_READING)
    ).join(spans.select(*_READING, "round_row", cut_round="round"), on=[*_READING, "cut_round"], maintain_order="left")
    is_wanted = pl.col("round_row").is_in(spans.filter(wanted)["round_row"].implode())
    earlier = events.filter(~is_wanted, is_sampled(settings)).select("session", "round_row", "question", "text")
    events = events.filter(is_wanted).sort("round_row", "sequence").with_row_index("block")
    blocks = events.filter(is_sampled(settings))
    split = extract.split(blocks, settings)
    split = split.with_columns(round_row=events["round_row"].gather(split["block"]))
    sentences = place_sentences(pick_sentences(split, pl.lit(True), events), events, spans)
    fates = store.scan_around("fates", rounds).filter(wanted, COUNTED, age=0)
    fates = fates.select("item_id", "class_bits", "p_conveyed")
    sentences = sentences.with_columns(
        *_surroundings(), pl.col("repeated") | _said_before(sentences, earlier, settings)
    ).join(fates.collect(), on="item_id", how="left", maintain_order="left")
    found = pl.col("class_bits").is_not_null()
    found_elsewhere = found.any().over("round_id", wording(pl.col("text")))
    return (
        sentences.with_columns(_promise(sentences, blocks, settings))
        .filter(found | ~(pl.col("repeated") | found_elsewhere))
        .select(*_COLUMNS, "position", "redundancy", "shown", "promise", "class_bits", "p_conveyed")
    )


def _said_before(sentences: pl.DataFrame, others: pl.DataFrame, settings: Settings) -> pl.Series:
    """Whether an earlier round has each one's wording among the `others`. It counts where its session first has it."""
    saying = "session", "question", wording(pl.col("text"))
    ours, found = sentences.select(*saying, "round_row").with_row_index("row"), []
    for some in by_size(others, pl.col("text").str.len_bytes(), PROSE_BYTES):
        split = extract.split(some.with_row_index("block"), settings)
        theirs = some[split["block"]].with_columns(split["text"]).group_by(saying).agg(first=pl.min("round_row"))
        same = ours.join(theirs, on=["session", "question", "text"], nulls_equal=True)
        found.append(same.filter(pl.col("first") < pl.col("round_row"))["row"])
    return ours["row"].is_in(pl.concat(found).implode())


def _surroundings() -> list[pl.Expr]:
    """What comes before may be another turn, as a short answer means little without its question."""
    text, speaker = pl.col("text"), pl.col("speaker")
    said = pl.when(speaker.shift() == speaker).then(text.shift()).otherwise(pl.format("{}: {}", speaker, text).shift())
    opens = pl.col("block").ne_missing(pl.col("block").shift())
    before = pl.coalesce(pl.when(opens).then("question"), pl.when(pl.col("round_row").diff() == 0).then(said))
    after = pl.when(~opens.shift(-1)).then(text.shift(-1))
    return [before.fill_null("").alias("before"), after.fill_null("").alias("after")]


def _promise(sentences: pl.DataFrame, blocks: pl.DataFrame, settings: Settings) -> pl.Expr:
    unfound = pl.lit(PASSED_OVER)
    if settings.extractor == "learned" and not settings.language and sentences.height:
        where = places(sentences, blocks).to_numpy(order="c")
        margin = learned.first_margins(sentences["text"].str.head(learned.MAX_CHARS), where, sentences["block"])[:, 0]
        # The network is surer of itself than it should be on authors that it has not seen.
        root = np.sqrt(0.5 + 0.5 * np.tanh(0.35 * margin.astype(np.float64)))
        unfound = (
            pl.when(pl.col("text").str.len_chars() < learned.MIN_CHARS)
            .then(_FLOOR)
            .when(languages.unjudged(sentences))
            .then(_FOREIGN)
            .otherwise(pl.lit(pl.Series(root)).round(2).clip(_FLOOR, FOUND))
        )
    bits = pl.col("class_bits")
    rarer = (pl.when((bits & (1 << CLASSES.index(name))) > 0).then(boost) for name, boost in _RARER.items())
    return pl.coalesce(*rarer, pl.when(bits > 0).then(FOUND), unfound).alias("promise")
