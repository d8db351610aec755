"""What the shipped networks learn from: sentences, with the chances that the teachers give them."""

from pathlib import Path

import numpy as np
import polars as pl
from extractor_comments import as_if_said, read_comments
from extractor_data import read_added_labels, read_events, read_labels, read_lexicon, to_sentences
from extractor_teacher import Encoder, Teacher
from extractor_tuned import LARGE, STRONG, TunedTeacher
from extractor_variants import variants
from scipy.special import expit, logit

from holdover.stages.learned_network import Floats
from holdover.stages.learned_rereader import REJECTED

Lesson = tuple[pl.DataFrame, Floats]

# The strong teacher sees the sentences that the quick one gives this chance, and then has this share of the say.
WORTH_A_LOOK, TUNED_SHARE = 0.1, 0.65
# The large one sees those that the other two give these log odds of being a rejection, and then has this share.
WORTH_A_CLOSE_LOOK, LARGE_SHARE = -3, 0.6
# It learns from the labels above these log odds, from all rejections, and from this share of the rest.
WORTH_LEARNING, SHARE_OF_REST = -4.3, 0.1
# Where a sentence has a label, that has this share of the say, and the teachers the rest.
LABEL_SHARE = 0.4


class Teachers:
    """They learn owner by owner, so that a lesson knows nothing of the owners that come later."""

    def __init__(self, shared: Path) -> None:
        self.sentences = to_sentences(read_events(shared / "corpus"))
        self.training, self.scored = (
            read_labels(shared / "labels" / f"{name}.jsonl", self.sentences) for name in ("training", "scored")
        )
        measured = self.sentences["text"].gather(self.scored["row"].drop_nulls())
        self.usable = self.sentences.filter(~pl.col("text").is_in(measured.implode()))
        added = read_added_labels(self.usable)
        self.labels = pl.concat([self.training.drop_nulls("row").select(added.columns), added])
        self.lexicon, self.encoder = read_lexicon(), Encoder()
        self._comments = as_if_said(read_comments(), self.usable)
        self._quick = Teacher(self.sentences, self.lexicon, self.encoder)
        cues = self.sentences["place"].arr.len()[0]
        self._strong, self._large = TunedTeacher(STRONG, cues), TunedTeacher(LARGE, cues)

    def learn(self, theirs: pl.Expr, seen: pl.Expr) -> None:
        """The quick teacher learns from all owners `seen`. The strong one adds their labels to what it knows."""
        known, new = self.labels.filter(seen), self.labels.filter(theirs)
        self._chances = self._quick.probabilities(known["row"].to_numpy().astype(np.int64), known["truth"].to_numpy())
        self._strong.learn(self.sentences[new["row"]], new["truth"].to_numpy())
        looked_at = np.flatnonzero(self._chances[:, 0] > WORTH_A_LOOK)
        self._odds = _revised(logit(self._chances), self.sentences, looked_at, self._strong, TUNED_SHARE)
        self._comment_odds = self._strong.odds(self._comments)

    def lesson(self, theirs: pl.Expr, seen: pl.Expr) -> Lesson:
        """Some owners' sentences, and variants of all those `seen`."""
        real, made = self._distinct(theirs), self._variants(seen)
        return self._together(real, self._odds[real["row"]], made, self._strong.odds(made), theirs)

    def comments(self) -> Lesson:
        return self._comments, expit(self._comment_odds)

    def close_lesson(self, theirs: pl.Expr) -> Lesson:
        """Some owners' sentences and variants of them, once the large teacher has learned their labels too."""
        new = self.labels.filter(theirs)
        likely = self._odds[new["row"], REJECTED] >= WORTH_LEARNING
        new = new.filter(likely | new["truth"].to_numpy()[:, REJECTED] | (np.random.rand(new.height) < SHARE_OF_REST))
        self._large.learn(self.sentences[new["row"]], new["truth"].to_numpy())
        real, made = self._distinct(theirs), self._variants(theirs)
        odds = self._looked_at_closely(real, self._odds[real["row"]])
        return self._together(real, odds, made, self._looked_at_closely(made, self._strong.odds(made)), theirs)

    def close_comments(self) -> Lesson:
        return self._comments, expit(self._looked_at_closely(self._comments, self._comment_odds))

    def _looked_at_closely(self, sentences: pl.DataFrame, odds: Floats) -> Floats:
        rows = np.flatnonzero(odds[:, REJECTED] > WORTH_A_CLOSE_LOOK)
        return _revised(odds, sentences, rows, self._large, LARGE_SHARE)

    def _distinct(self, owners: pl.Expr) -> pl.DataFrame:
        return self.usable.filter(owners).unique("text", keep="first", maintain_order=True)

    def _variants(self, owners: pl.Expr) -> pl.DataFrame:
        sources = self._distinct(owners)
        return variants(sources, self._chances[sources["row"]])

    def _together(
        self, real: pl.DataFrame, odds: Floats, made: pl.DataFrame, made_odds: Floats, theirs: pl.Expr
    ) -> Lesson:
        new, chances = self.labels.filter(theirs), expit(odds)
        worded = new.select("truth", text=self.sentences["text"].gather(new["row"])).unique("text", keep="first")
        labelled = real.select("text").with_row_index("at").join(worded, on="text")
        chances[labelled["at"]] += LABEL_SHARE * (labelled["truth"].to_numpy() - chances[labelled["at"]])
        return pl.concat([real.select(made.columns), made]), np.vstack([chances, expit(made_odds)])


def _revised(odds: Floats, sentences: pl.DataFrame, rows: np.ndarray, teacher: TunedTeacher, share: float) -> Floats:
    revised = odds.copy()
    revised[rows] += share * (teacher.odds(sentences[rows]) - odds[rows])
    return revised
