"""The corpus as sentences, the labels tied to them, and the vocabulary."""

import tomllib
from collections import defaultdict
from pathlib import Path

import numpy as np
import numpy.typing as npt
import polars as pl
from xxhash import xxh3_64_hexdigest

from holdover.extract import learned
from holdover.extract.learned import MAX_CHARS, MIN_CHARS
from holdover.extract.learned.network import OUTPUTS, Floats, places
from holdover.extract.learned.terms import cut_terms
from holdover.readers import read_log
from holdover.settings import CLASSES
from holdover.text import lemmas
from holdover.text.prose import split_prose

ADDED_LABELS = Path(__file__).with_name("added_labels.csv")
ADDED_VERDICTS = Path(__file__).with_name("added_verdicts.csv")
# A word goes into the published weights only if this many owners' logs have it, which keeps out names and secrets.
MIN_OWNERS = 3
# The words that were oversampled for training.jsonl, found by regressing inclusion in it on the words of the corpus.
_OVERSAMPLED = (
    r"(?i)\b(because|instead|let.s|the fix|approach|only|should|always|decision|want|since|option|root cause|otherwise"
    r"|better|never|so (the|it|i|we|that)|keep\w*|drop\w*|skip\w*|switch\w*|reject\w*|reason|must|won.t|don.t|avoid"
    r"|rather|recommend\w*|make sure|simpler|issue is|prefer|due)\b"
)


def read_events(corpus: Path) -> pl.DataFrame:
    """Every event of the logs in `corpus/HARNESS/OWNER--REPOSITORY/`."""
    rows = []
    for path in sorted(corpus.glob("*/*/*")):
        for session in read_log(str(path)).sessions:
            file, events = path.relative_to(corpus).as_posix(), session.events
            following = [*(event.kind for event in events[1:]), None]
            rows += [
                (file, e.line, e.speaker, e.kind, e.text, kind) for e, kind in zip(events, following, strict=False)
            ]
    columns = ["file", "line", "speaker", "kind", "text", "next_kind"]
    return pl.DataFrame(rows, dict.fromkeys(columns, pl.String) | {"line": pl.Int64}, orient="row")


def to_sentences(events: pl.DataFrame) -> pl.DataFrame:
    """The sentences that the model would read, with their `place`. Thinking is rich in reasons and rejections."""
    blocks = events.filter(pl.col("kind").is_in(["text", "thinking"])).with_row_index("block")
    sentences = split_prose(blocks)
    return (
        sentences.select("block", "text", place=places(sentences, blocks).to_numpy())
        .join(blocks.select("block", "file", "line", "speaker", "kind"), on="block", maintain_order="left")
        .filter(pl.col("text").str.len_chars().is_between(MIN_CHARS, MAX_CHARS))
        .with_columns(owner=_owner())
        .with_row_index("row")
    )


def harness_sentences(events: pl.DataFrame, said: pl.DataFrame) -> pl.DataFrame:
    """The distinct sentences of summaries and injected text, less those that were also `said`."""
    written = events.filter(pl.col("kind").is_in(["summary", "injected"])).with_columns(kind=pl.lit("text"))
    new = to_sentences(written).filter(~pl.col("text").is_in(said["text"].implode()))
    return new.unique("text", keep="first", maintain_order=True)


def _owner() -> pl.Expr:
    return pl.col("file").str.extract(r"/([^/]*?)--")


def read_labels(path: Path, sentences: pl.DataFrame) -> pl.DataFrame:
    """Each label with the `row` of its sentence (null if ours are cut otherwise), its `truth` and its `weight`."""
    bare = pl.col("text").str.to_lowercase().str.replace_all(r"[\W_]+", "")
    ours, theirs = pl.col("bare_right"), pl.col("bare")
    sizes = ours.str.len_chars(), theirs.str.len_chars()
    likeness = pl.min_horizontal(sizes) / pl.max_horizontal(sizes)
    labels = pl.read_ndjson(path, infer_schema_length=None).with_row_index("label").with_columns(bare=bare)
    rows = (
        labels.join(sentences.filter(kind="text").select("file", "line", "row", bare=bare), on=["file", "line"])
        .filter(ours.str.contains(theirs, literal=True) | theirs.str.contains(ours, literal=True))
        .filter(likeness.fill_nan(0) >= 0.5)
        .sort(-likeness, "row")
        .unique("label", keep="first")
    )
    labels = labels.join(rows.select("label", "row"), on="label", how="left", maintain_order="left")
    labels = labels.with_columns(truth=_truth(), owner=_owner())
    return labels if "weight" in labels.columns else _undo_sampling(labels, sentences)


def read_added_labels(sentences: pl.DataFrame) -> pl.DataFrame:
    """The `row`, `owner` and `truth` of each model-labelled sentence in added_labels.csv, which holds no log text."""
    labels = pl.read_csv(ADDED_LABELS, infer_schema=False)
    labels = labels.with_columns(pl.col("classes").fill_null("").str.extract_all(r"\w+"))
    return _named(sentences).join(labels, on="sentence", maintain_order="left").select("row", "owner", truth=_truth())


def read_added_verdicts(sentences: pl.DataFrame) -> pl.DataFrame:
    """Each model-labelled `verdict` in added_verdicts.csv, with its `summary_line` and its sentence's columns."""
    verdicts = pl.read_csv(ADDED_VERDICTS, schema_overrides={"sentence": pl.String})
    return _named(sentences).join(verdicts, on="sentence", maintain_order="left")


def _named(sentences: pl.DataFrame) -> pl.DataFrame:
    return sentences.with_columns(sentence=names(sentences)).unique("sentence", keep="first", maintain_order=True)


def names(sentences: pl.DataFrame) -> pl.Series:
    """A hash of each sentence's file, line and text."""
    spelled = sentences.select(pl.concat_str("file", "line", "text", separator="\n")).to_series()
    return pl.Series([xxh3_64_hexdigest(text.encode())[:12] for text in spelled])


def _truth() -> pl.Expr:
    truth = [pl.col("classes").list.len() > 0, *(pl.col("classes").list.contains(name) for name in CLASSES)]
    return pl.concat_list(truth).list.to_array(len(OUTPUTS))


def _undo_sampling(labels: pl.DataFrame, sentences: pl.DataFrame) -> pl.DataFrame:
    """Weights that give each repository its true share of cue-like sentences, and leave its total as it is."""
    strata = {"folder": pl.col("file").str.extract(r"^(.*)/"), "cued": pl.col("text").str.contains(_OVERSAMPLED)}
    sizes = sentences.filter(kind="text").unique("text", keep="first").group_by(**strata).len("size")
    return (
        labels.with_columns(**strata)
        .join(sizes, on=list(strata), maintain_order="left")
        .with_columns(weight=pl.col("size") / pl.len().over(*strata))
        .with_columns(weight=pl.col("weight") / pl.col("weight").mean().over("folder"))
    )


def read_lexicon() -> dict[str, str]:
    """Each word of the lexicon, and each of its inflected forms, with its group."""
    sections = tomllib.loads(Path(__file__).with_name("extractor_lexicon.toml").read_text())
    forms = defaultdict(list)
    for word, lemma in (
        pl.read_parquet(lemmas.TABLE).filter(pl.col("word").str.contains("^[a-z]+$"))["word", "lemma"].rows()
    ):
        forms[lemma].append(word)
    groups: dict[str, str] = {}
    for section, members in sections.items():
        for group, words in members.items():
            for word in words.split():
                for form in [word] if section == "fixed" else [word, *forms[word]]:
                    groups.setdefault(form, group)
    return groups


def choose_words(sentences: pl.DataFrame, lexicon: dict[str, str]) -> list[str]:
    """The terms that several owners use, commonest first, and then the rest of the lexicon."""
    terms = np.array(cut_terms(sentences["text"]).spelled(), object)
    breaks = terms == "\n"
    owners = sentences["owner"].gather(breaks.cumsum()[~breaks] - 1)
    common = (
        pl.DataFrame({"term": terms[~breaks].tolist(), "owner": owners})
        .group_by("term")
        .agg(pl.len(), pl.col("owner").n_unique())
        .filter(pl.col("owner") >= MIN_OWNERS, pl.col("len") >= 5, ~pl.col("term").str.contains("`", literal=True))
        .sort(-pl.col("len").cast(pl.Int64), "term")
    )
    # A lone backtick stands for a code span. Two in the list would be read as one span.
    return list(dict.fromkeys(["`", *common["term"], *lexicon]))


def classes(sentences: pl.DataFrame, margins: Floats) -> npt.NDArray[np.bool_]:
    """As the product gives them, with a first column for any class."""
    found = learned.all_classes(margins, sentences["text"], sentences["speaker"] == "user")
    return np.column_stack([found.any(axis=1), found])


def f1(labels: pl.DataFrame, sentences: pl.DataFrame, margins: Floats) -> npt.NDArray[np.float64]:
    """For each output. A labelled sentence that is not among ours counts as not found."""
    rows = labels["row"].fill_null(0).to_numpy()
    found = classes(sentences[rows], margins[rows]) & labels["row"].is_not_null().to_numpy()[:, None]
    truth, weight = labels["truth"].to_numpy(), labels["weight"].to_numpy()
    return 2 * (weight @ (found & truth)) / (weight @ found + weight @ truth)
