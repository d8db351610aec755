"""Refit the `learned` extractor, and print its F1 on repositories that were held out.

usage: python fitting/fit_extractor.py SHARED

It needs the `fit` extra, two MiniLM models and RoBERTa-large, and about four hours on two cores with bfloat16.
SHARED has `corpus/` and `labels/`. Classes are learned from labels/training.jsonl and added_labels.csv. The
sentences of labels/scored.jsonl are kept out of the fit, even as unlabelled text.
A summary's rewording of one can be among the hard examples, with the teacher's answer and not its label.
"""

import sys
from pathlib import Path

import numpy as np
import numpy.typing as npt
import polars as pl
import torch
from extractor_data import choose_words, f1
from extractor_examples import Examples, Teachers, near_rejections, stacked
from extractor_rejections import fit_rejections
from extractor_student import fit_student
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from holdover.extract import learned
from holdover.extract.learned.network import OUTPUTS, Floats, Network, Weights, context
from holdover.extract.learned.rejections import REJECTED, RejectionNetwork, RejectionWeights, likely_rejections

# These owners' repositories hold nearly half of the labels.
HELD_OUT = ["entireio", "jdx", "savekirk", "EntityProcess", "dagster-io", "roo-oliv"]
# How often each network reads the logs' examples, so that the comments and the hard examples do not outweigh them.
FIRST_REPEATS, SECOND_REPEATS = 2, 3
_THRESHOLDS = np.arange(-3, 1, 0.0625, dtype=np.float32)


class Fit:
    def __init__(self, teachers: Teachers) -> None:
        self.sentences, self.labels, self.training = teachers.sentences, teachers.labels, teachers.training
        self.texts, self.places = self.sentences["text"], self.sentences["place"].to_numpy()
        self.terms = choose_words(teachers.usable, teachers.lexicon), teachers.lexicon, teachers.encoder

    def student(self, sets: list[Examples]) -> Weights:
        return fit_student(*stacked(sets), *self.terms)

    def rejections(self, sets: list[Examples], rough: Network) -> RejectionWeights:
        return fit_rejections(*near_rejections(stacked(sets), rough), *self.terms)

    def margins(self, first: Weights, second: RejectionWeights) -> Floats:
        network = Network(first)
        margins = network.margins(self.texts, self.places, self.sentences["block"])
        return RejectionNetwork(second, network.vocabulary).revise(margins, self.texts, self.places)

    def last_step(self, weights: Weights, unseen: pl.Expr) -> Floats:
        """The weights of the context and the thresholds, from owners that the rest of the model has not seen."""
        labels = self.training.filter(unseen)
        known = labels.drop_nulls("row")
        columns = context(Network(weights).odds(self.texts, self.places), self.sentences["block"])
        step = np.array([_regress(columns[known["row"], :-1], truth) for truth in known["truth"].to_numpy().T]).T
        step[-1] -= choose_thresholds(labels, self.sentences, columns @ step)
        return step.astype(np.float32)

    def last_rejection_step(self, first: Weights, second: RejectionWeights, unseen: pl.Expr) -> Floats:
        """How the two networks' opinions add up, and the threshold, from owners that neither has seen."""
        network = Network(first)
        margins = network.margins(self.texts, self.places, self.sentences["block"])
        odds = RejectionNetwork(second, network.vocabulary).odds(self.texts, self.places)
        known = self.labels.filter(unseen)
        known = known[likely_rejections(margins[known["row"]])]
        columns = np.column_stack([odds, margins[:, REJECTED]])
        step = _regress(columns[known["row"]], known["truth"].to_numpy()[:, REJECTED]).astype(np.float32)
        rows, scores = likely_rejections(margins), []
        for threshold in _THRESHOLDS:
            margins[rows, REJECTED] = columns[rows] @ step[:-1] + step[-1] - threshold
            scores.append(f1(self.training.filter(unseen), self.sentences, margins)[REJECTED])
        # F1 is highest where a calibrated chance is half that F1. This is steadier than the measured peak.
        step[-1] -= np.rint(256 * logit(max(scores) / 2)) / 256
        return step


def _regress(columns: npt.NDArray[np.floating], truth: npt.NDArray[np.bool_]) -> npt.NDArray[np.float64]:
    """A weight for each column and then the bias, in 256ths."""
    model = LogisticRegression(C=0.3, max_iter=500).fit(columns, truth)
    return np.rint(256 * np.array([*model.coef_[0], *model.intercept_])) / 256


def choose_thresholds(labels: pl.DataFrame, sentences: pl.DataFrame, margins: Floats) -> Floats:
    """Each output's in turn: one of those at which its F1 is within 0.01 of its best, as the peak itself is noisy.

    For being a statement at all it is the lowest, as a miss hides a loss. For a class it is the middle one.
    """
    chosen = np.full(len(OUTPUTS), -1, np.float32)
    for output in range(len(OUTPUTS)):
        scores = []
        for chosen[output] in _THRESHOLDS:
            scores.append(f1(labels, sentences, margins - chosen)[output])
        good = _THRESHOLDS[np.array(scores) >= max(scores) - 0.01]
        chosen[output] = good[len(good) // 2 if output else 0]
    return chosen


def main(teachers: Teachers) -> None:
    fit, theirs, everyone = Fit(teachers), pl.col("owner").is_in(HELD_OUT), pl.lit(True)
    real, made = teachers.learn(~theirs, seen=~theirs)
    # The large teacher reads the comments only once, to save time.
    comments = teachers.comments()
    sets = [real, made]
    first = fit.student(sets * FIRST_REPEATS + [comments])
    first = first._replace(from_context=fit.last_step(first, theirs))
    rough = Network(first)
    teachers.catch_up([real, real, made, comments], rough)
    hard_examples = [comments, teachers.docstrings(rough), teachers.hard_examples(~theirs, rough)]
    second = fit.rejections(sets * SECOND_REPEATS + hard_examples, rough)
    second = second._replace(to_margin=fit.last_rejection_step(first, second, theirs))
    trial = fit.margins(first, second)

    real, made = teachers.learn(theirs, seen=everyone)
    sets += [real, made]
    first = fit.student(sets * FIRST_REPEATS + [comments])._replace(from_context=first.from_context)
    teachers.catch_up([real, real, made], rough)
    hard_examples.append(teachers.hard_examples(theirs, rough))
    second = fit.rejections(sets * SECOND_REPEATS + hard_examples, rough)._replace(to_margin=second.to_margin)
    first.save(learned.WEIGHTS)
    second.save(learned.REJECTION_WEIGHTS)
    for name, labels, margins in (
        ("training.jsonl, held-out owners (the last steps are fitted there)", fit.training.filter(theirs), trial),
        ("scored.jsonl, held-out owners", teachers.scored.filter(theirs), trial),
        ("scored.jsonl, as shipped", teachers.scored, fit.margins(first, second)),
    ):
        scores = f1(labels, fit.sentences, margins)
        print(f"F1 on {name}:", *(f"{output} {score:.3f}" for output, score in zip(OUTPUTS, scores, strict=True)))


if __name__ == "__main__":
    torch.manual_seed(0)
    np.random.seed(0)
    main(Teachers(Path(sys.argv[1])))
