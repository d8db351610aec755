"""Refit the `learned` extractor, and print its F1 on repositories that were held out.

usage: python fitting/fit_extractor.py SHARED      (needs the `fit` extra, and downloads MiniLM)

SHARED has `corpus/` and `labels/`. Classes are learned from labels/training.jsonl alone: the sentences of
labels/scored.jsonl are kept out of the fit, even as unlabelled text, and serve only to measure.
"""

import sys
from pathlib import Path

import numpy as np
import numpy.typing as npt
import polars as pl
import torch
from extractor_data import choose_words, read_events, read_labels, read_lexicon, to_sentences
from extractor_student import fit_student
from extractor_teacher import Encoder, Teacher

from holdover.stages import learned
from holdover.stages.learned_network import OUTPUTS, Floats, Network, Weights

FOLDS = 4
# A labelled sentence's target is this much its label, and for the rest the teacher's opinion.
LABEL_SHARE = 0.5


class Fit:
    def __init__(self, shared: Path) -> None:
        self.sentences = to_sentences(read_events(shared / "corpus"))
        self.training, self.scored = (
            read_labels(shared / "labels" / f"{name}.jsonl", self.sentences) for name in ("training", "scored")
        )
        measured = self.sentences["text"].gather(self.scored["row"].drop_nulls())
        self.usable = self.sentences.filter(~pl.col("text").is_in(measured.implode()))
        self.lexicon, self.encoder = read_lexicon(), Encoder()
        self.words = choose_words(self.usable, self.lexicon)
        self.teacher = Teacher(self.sentences, self.lexicon, self.encoder)

    def weights(self, held_out: list[str]) -> Weights:
        """Fitted without any sentence of these owners' repositories."""
        kept = ~pl.col("owner").is_in(held_out)
        labels = self.training.filter(kept).drop_nulls("row")
        rows, truth = labels["row"].to_numpy().astype(np.int64), labels["truth"].to_numpy()
        targets = self.teacher.probabilities(rows, truth)
        targets[rows] += LABEL_SHARE * (truth - targets[rows])
        pupils = self.usable.filter(kept).unique("text", keep="first", maintain_order=True)
        return fit_student(pupils, targets[pupils["row"]], self.words, self.lexicon, self.encoder)

    def folds(self) -> list[list[str]]:
        """Owners, shared out so that each fold has about as many labels."""
        folds: list[tuple[int, list[str]]] = [(0, []) for _ in range(FOLDS)]
        for owner, count in self.training["owner"].value_counts().sort("count", "owner", descending=True).rows():
            (size, owners), *others = sorted(folds)
            folds = [(size + count, [*owners, owner]), *others]
        return [owners for _, owners in folds]


def classes(sentences: pl.DataFrame, margins: Floats) -> npt.NDArray[np.bool_]:
    """As the product gives them, with a first column for any class."""
    user = sentences["speaker"] == "user"
    found = learned.fitted_classes(margins, user.to_numpy())
    rows, plain = learned.plain_classes(sentences["text"], user)
    found[rows] |= plain
    return np.column_stack([found.any(axis=1), found])


def f1(labels: pl.DataFrame, sentences: pl.DataFrame, margins: Floats) -> npt.NDArray[np.float64]:
    """For each output. A labelled sentence that is not among ours counts as not found."""
    rows = labels["row"].fill_null(0).to_numpy()
    found = classes(sentences[rows], margins[rows]) & labels["row"].is_not_null().to_numpy()[:, None]
    truth, weight = labels["truth"].to_numpy(), labels["weight"].to_numpy()
    return 2 * (weight @ (found & truth)) / (weight @ found + weight @ truth)


def choose_thresholds(labels: pl.DataFrame, sentences: pl.DataFrame, margins: Floats) -> Floats:
    """Each output's in turn: the middle of the range in which its F1 is near its best."""
    chosen, grid = np.full(len(OUTPUTS), -1, np.float32), np.arange(-3, 1, 0.0625, dtype=np.float32)
    for output in range(len(OUTPUTS)):
        scores = []
        for chosen[output] in grid:
            scores.append(f1(labels, sentences, margins - chosen)[output])
        good = grid[np.array(scores) >= max(scores) - 0.005]
        chosen[output] = good[len(good) // 2]
    return chosen


def margins_of(weights: Weights, sentences: pl.DataFrame) -> Floats:
    return Network(weights).margins(sentences["text"], sentences["place"].to_numpy())


def main(shared: Path) -> None:
    torch.manual_seed(0)
    np.random.seed(0)
    fit = Fit(shared)
    sentences = fit.sentences
    held_out = np.zeros((sentences.height, len(OUTPUTS)), np.float32)
    for owners in fit.folds():
        theirs = sentences.filter(pl.col("owner").is_in(owners))
        held_out[theirs["row"]] = margins_of(fit.weights(owners), theirs)
    thresholds = choose_thresholds(fit.training, sentences, held_out)
    weights = fit.weights([])
    weights._replace(bias=weights.bias - thresholds).save(learned.WEIGHTS)
    for name, labels, margins in (
        ("training.jsonl, owners held out", fit.training, held_out),
        ("scored.jsonl, owners held out", fit.scored, held_out),
        ("scored.jsonl, as shipped", fit.scored, margins_of(weights, sentences)),
    ):
        scores = f1(labels, sentences, margins - thresholds)
        print(f"F1 on {name}:", *(f"{output} {score:.3f}" for output, score in zip(OUTPUTS, scores, strict=True)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
