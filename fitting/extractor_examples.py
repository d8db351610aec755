"""What the shipped networks learn from: sentences, with the chances that the teachers give them."""

from pathlib import Path

import numpy as np
import polars as pl
from extractor_data import harness_sentences, read_added_labels, read_events, read_labels, read_lexicon, to_sentences
from extractor_packages import as_if_said, read_comments, read_docstrings
from extractor_teacher import Encoder, Teacher
from extractor_tuned import LARGE, STRONG, TunedTeacher
from extractor_variants import variants
from scipy.special import expit, logit

from holdover.extract.learned.network import Floats, Network
from holdover.extract.learned.rejections import REJECTED

Examples = tuple[pl.DataFrame, Floats]

# The strong teacher sees the sentences that the quick one gives this chance, and then has this share of the say.
WORTH_A_LOOK, TUNED_SHARE = 0.1, 0.65
# The large one sees those that the other two give these log odds of being a rejection, and then has this share.
WORTH_A_CLOSE_LOOK, LARGE_SHARE = -3, 0.6
# It learns from the labels above these log odds, from all rejections, and from this share of the rest.
WORTH_LEARNING, SHARE_OF_REST = -4.3, 0.1
# Where a sentence has a label, that has this share of the say, and the teachers the rest.
LABEL_SHARE = 0.4
# A sentence is near to a rejection if a rough network gives it these log odds, or the teachers this chance.
NEAR_ODDS, NEAR_CHANCE = -3.3, 0.1
# How many variants are drawn for each sentence: for the large teacher, and for hard examples.
FEW_VARIANTS, MANY_VARIANTS = 1.25, 14


class Teachers:
    """They learn owner by owner, so that their examples know nothing of the owners that come later."""

    def __init__(self, shared: Path) -> None:
        events = read_events(shared / "corpus")
        self.sentences = to_sentences(events)
        self.training, self.scored = (
            read_labels(shared / "labels" / f"{name}.jsonl", self.sentences) for name in ("training", "scored")
        )
        measured = self.sentences["text"].gather(self.scored["row"].drop_nulls())
        self.usable = self.sentences.filter(~pl.col("text").is_in(measured.implode()))
        added = read_added_labels(self.usable)
        self.labels = pl.concat([self.training.drop_nulls("row").select(added.columns), added])
        self.lexicon, self.encoder = read_lexicon(), Encoder()
        self._from_harness = harness_sentences(events, self.sentences)
        self._quick = Teacher(self.sentences, self.lexicon, self.encoder)
        cues = self.sentences["place"].arr.len()[0]
        self._strong, self._large = TunedTeacher(STRONG, cues), TunedTeacher(LARGE, cues)

    def learn(self, theirs: pl.Expr, seen: pl.Expr) -> tuple[Examples, Examples]:
        """Learn some owners' labels, and give examples of their sentences and of variants of those.

        The quick teacher starts afresh from all owners `seen`. The other two add to what they know.
        """
        known, new = self.labels.filter(seen), self.labels.filter(theirs)
        chances = self._quick.probabilities(known["row"].to_numpy().astype(np.int64), known["truth"].to_numpy())
        self._strong.learn(self.sentences[new["row"]], new["truth"].to_numpy())
        looked_at = self.sentences.filter(theirs, chances[:, 0] > WORTH_A_LOOK)["row"].to_numpy()
        odds = _revised(logit(chances), self.sentences, looked_at, self._strong, TUNED_SHARE)

        likely = odds[new["row"], REJECTED] >= WORTH_LEARNING
        hard = new.filter(likely | new["truth"].to_numpy()[:, REJECTED] | (np.random.rand(new.height) < SHARE_OF_REST))
        self._large.learn(self.sentences[hard["row"]], hard["truth"].to_numpy())

        real = self._distinct(theirs)
        made = variants(real, chances[real["row"]], FEW_VARIANTS)
        examples = self._examples(real, odds[real["row"]])
        return self._with_labels(examples, new), self._examples(made, self._strong.odds(made))

    def comments(self) -> Examples:
        comments = as_if_said(read_comments(), self.usable)
        return self._examples(comments, self._strong.odds(comments))

    def catch_up(self, sets: list[Examples], rough: Network) -> None:
        """The strong teacher learns what the large one made of near rejections, to label eight times as fast."""
        self._strong.learn(*near_rejections(stacked(sets), rough))

    def hard_examples(self, theirs: pl.Expr, rough: Network) -> Examples:
        """Near rejections among what some owners' harnesses wrote, and among many more variants."""
        written = as_if_said(self._from_harness.filter(theirs)["text"], self.usable)
        sources = pl.concat([self._distinct(theirs).select(written.columns), written])
        made = variants(sources, expit(_odds(rough, sources)), MANY_VARIANTS)
        return self._hard(pl.concat([written, made]), rough)

    def docstrings(self, rough: Network) -> Examples:
        return self._hard(as_if_said(read_docstrings(), self.usable), rough)

    def _hard(self, sentences: pl.DataFrame, rough: Network) -> Examples:
        near = sentences.filter(_odds(rough, sentences)[:, REJECTED] > NEAR_ODDS)
        return near, expit(self._strong.odds(near))

    def _examples(self, sentences: pl.DataFrame, odds: Floats) -> Examples:
        rows = np.flatnonzero(odds[:, REJECTED] > WORTH_A_CLOSE_LOOK)
        return sentences, expit(_revised(odds, sentences, rows, self._large, LARGE_SHARE))

    def _distinct(self, owners: pl.Expr) -> pl.DataFrame:
        return self.usable.filter(owners).unique("text", keep="first", maintain_order=True)

    def _with_labels(self, examples: Examples, labels: pl.DataFrame) -> Examples:
        real, chances = examples
        worded = labels.select("truth", text=self.sentences["text"].gather(labels["row"])).unique("text", keep="first")
        labelled = real.select("text").with_row_index("at").join(worded, on="text")
        chances[labelled["at"]] += LABEL_SHARE * (labelled["truth"].to_numpy() - chances[labelled["at"]])
        return real, chances


def stacked(sets: list[Examples]) -> Examples:
    sentences, chances = zip(*sets, strict=True)
    return pl.concat(part.select("speaker", "place", "text") for part in sentences), np.vstack(chances)


def near_rejections(examples: Examples, rough: Network) -> Examples:
    sentences, chances = examples
    near = (_odds(rough, sentences)[:, REJECTED] > NEAR_ODDS) | (chances[:, REJECTED] > NEAR_CHANCE)
    return sentences.filter(near), chances[near]


def _odds(network: Network, sentences: pl.DataFrame) -> Floats:
    return network.odds(sentences["text"], sentences["place"].to_numpy())


def _revised(odds: Floats, sentences: pl.DataFrame, rows: np.ndarray, teacher: TunedTeacher, share: float) -> Floats:
    revised = odds.copy()
    revised[rows] += share * (teacher.odds(sentences[rows]) - odds[rows])
    return revised
