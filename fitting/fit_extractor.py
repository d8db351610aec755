"""Refit the `learned` extractor, and print its F1 on repositories that were held out.

usage: python fitting/fit_extractor.py SHARED      (needs the `fit` extra, two MiniLM models, 7 GB and an hour)

SHARED has `corpus/` and `labels/`. Classes are learned from labels/training.jsonl and added_labels.csv. The
sentences of labels/scored.jsonl are kept out of the fit, even as unlabelled text, and serve only to measure.
"""

import sys
from pathlib import Path

import numpy as np
import numpy.typing as npt
import polars as pl
import torch
from extractor_comments import as_if_said, read_comments
from extractor_data import choose_words, read_added_labels, read_events, read_labels, read_lexicon, to_sentences
from extractor_student import fit_student
from extractor_teacher import Encoder, Teacher
from extractor_tuned import TunedTeacher
from extractor_variants import variants
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from holdover.stages import learned
from holdover.stages.learned_network import OUTPUTS, Floats, Network, Weights, context

# These owners' repositories hold nearly half of the labels.
HELD_OUT = ["entireio", "jdx", "savekirk", "EntityProcess", "dagster-io", "roo-oliv"]
# The strong teacher sees the sentences that the quick one gives this chance, and then has this share of the say.
WORTH_A_LOOK, TUNED_SHARE = 0.1, 0.65
# Where a sentence has a label, that has this share of the say, and the teachers the rest.
LABEL_SHARE = 0.4
# So that the comments do not outweigh the logs.
LESSON_REPEATS = 2


class Fit:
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
        self.comments = as_if_said(read_comments(), self.usable)
        self.words = choose_words(self.usable, self.lexicon)
        self.quick = Teacher(self.sentences, self.lexicon, self.encoder)
        self.tuned = TunedTeacher(self.sentences["place"].arr.len()[0])

    def lessons(self, theirs: pl.Expr, seen: pl.Expr) -> tuple[pl.DataFrame, Floats]:
        """Some owners' sentences and variants of all those `seen`, with the teachers' chances for them.

        The quick teacher learns from the labels of all owners `seen`. The strong one adds theirs to what it knows.
        """
        known, new = self.labels.filter(seen), self.labels.filter(theirs)
        sources, real = (
            self.usable.filter(owners).unique("text", keep="first", maintain_order=True) for owners in (seen, theirs)
        )
        quick = self.quick.probabilities(known["row"].to_numpy().astype(np.int64), known["truth"].to_numpy())
        made, quick = variants(sources, quick[sources["row"]]), quick[real["row"]]
        looked_at = np.flatnonzero(quick[:, 0] > WORTH_A_LOOK)
        self.tuned.learn(self.sentences[new["row"]], new["truth"].to_numpy())
        odds = logit(quick)
        odds[looked_at] += TUNED_SHARE * (self.tuned.odds(real[looked_at]) - odds[looked_at])
        chances = expit(odds)
        worded = new.select("truth", text=self.sentences["text"].gather(new["row"])).unique("text", keep="first")
        labelled = real.select("text").with_row_index("at").join(worded, on="text")
        chances[labelled["at"]] += LABEL_SHARE * (labelled["truth"].to_numpy() - chances[labelled["at"]])
        return pl.concat([real.select(made.columns), made]), np.vstack([chances, expit(self.tuned.odds(made))])

    def student(self, *lessons: tuple[pl.DataFrame, Floats]) -> Weights:
        """It learns from these, and from the comments as the strong teacher now reads them."""
        comments = self.comments, expit(self.tuned.odds(self.comments))
        sentences, targets = zip(*lessons * LESSON_REPEATS, comments, strict=True)
        return fit_student(pl.concat(sentences), np.vstack(targets), self.words, self.lexicon, self.encoder)

    def margins(self, weights: Weights) -> Floats:
        return Network(weights).margins(
            self.sentences["text"], self.sentences["place"].to_numpy(), self.sentences["block"]
        )

    def last_step(self, weights: Weights, labels: pl.DataFrame) -> Floats:
        """The weights of the context and the thresholds, from labels that the rest of the model has not seen."""
        known, sentences = labels.drop_nulls("row"), self.sentences
        columns = context(Network(weights).odds(sentences["text"], sentences["place"].to_numpy()), sentences["block"])
        models = (
            LogisticRegression(C=0.3, max_iter=500).fit(columns[known["row"], :-1], truth)
            for truth in known["truth"].to_numpy().T
        )
        step = np.rint(256 * np.array([[*model.coef_[0], *model.intercept_] for model in models]).T) / 256
        step[-1] -= choose_thresholds(labels, sentences, columns @ step)
        return step.astype(np.float32)


def classes(sentences: pl.DataFrame, margins: Floats) -> npt.NDArray[np.bool_]:
    """As the product gives them, with a first column for any class."""
    user = sentences["speaker"] == "user"
    found = learned.fitted_classes(margins, user.to_numpy())
    learned.add_plain_classes(found, sentences["text"], user)
    return np.column_stack([found.any(axis=1), found])


def f1(labels: pl.DataFrame, sentences: pl.DataFrame, margins: Floats) -> npt.NDArray[np.float64]:
    """For each output. A labelled sentence that is not among ours counts as not found."""
    rows = labels["row"].fill_null(0).to_numpy()
    found = classes(sentences[rows], margins[rows]) & labels["row"].is_not_null().to_numpy()[:, None]
    truth, weight = labels["truth"].to_numpy(), labels["weight"].to_numpy()
    return 2 * (weight @ (found & truth)) / (weight @ found + weight @ truth)


def choose_thresholds(labels: pl.DataFrame, sentences: pl.DataFrame, margins: Floats) -> Floats:
    """Each output's in turn: one of those at which its F1 is within 0.01 of its best, as the peak itself is noisy.

    For being a statement at all it is the lowest, as a miss hides a loss. For a class it is the middle one.
    """
    chosen, grid = np.full(len(OUTPUTS), -1, np.float32), np.arange(-3, 1, 0.0625, dtype=np.float32)
    for output in range(len(OUTPUTS)):
        scores = []
        for chosen[output] in grid:
            scores.append(f1(labels, sentences, margins - chosen)[output])
        good = grid[np.array(scores) >= max(scores) - 0.01]
        chosen[output] = good[len(good) // 2 if output else 0]
    return chosen


def main(fit: Fit) -> None:
    theirs = pl.col("owner").is_in(HELD_OUT)
    first = fit.lessons(~theirs, seen=~theirs)
    trial = fit.student(first)
    trial = trial._replace(from_context=fit.last_step(trial, fit.training.filter(theirs)))
    shipped = fit.student(first, fit.lessons(theirs, seen=pl.lit(True)))._replace(from_context=trial.from_context)
    shipped.save(learned.WEIGHTS)
    for name, labels, weights in (
        ("training.jsonl, held-out owners (the last step is fitted there)", fit.training.filter(theirs), trial),
        ("scored.jsonl, held-out owners", fit.scored.filter(theirs), trial),
        ("scored.jsonl, as shipped", fit.scored, shipped),
    ):
        scores = f1(labels, fit.sentences, fit.margins(weights))
        print(f"F1 on {name}:", *(f"{output} {score:.3f}" for output, score in zip(OUTPUTS, scores, strict=True)))


if __name__ == "__main__":
    torch.manual_seed(0)
    np.random.seed(0)
    main(Fit(Path(sys.argv[1])))
