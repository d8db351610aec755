"""The quick teacher. It gives every sentence of the corpus a soft label, and spares the strong one the empty ones.

It is the mean of two models that err differently: a small head on frozen MiniLM states, and a linear model on n-grams.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import numpy.typing as npt
import polars as pl
import torch
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from torch import nn
from transformers import AutoModel, AutoTokenizer

from holdover.extract.learned.network import OUTPUTS, PLACE_VALUES

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# The last two layers are tuned to a sentence's topic, and say less about its form.
LAYERS = 4
MAX_PIECES = 64
HEAD_SHARE = 0.65

Rows = npt.NDArray[np.int64]
Truth = npt.NDArray[np.bool_]


class Encoder:
    def __init__(self) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(ENCODER)
        self._model = AutoModel.from_pretrained(ENCODER, num_hidden_layers=LAYERS).eval().requires_grad_(False)

    def word_vectors(self, words: list[str]) -> torch.Tensor:
        table = self._model.embeddings.word_embeddings.weight.float()
        return torch.stack([table[ids].mean(0) for ids in self._tokenizer(words, add_special_tokens=False).input_ids])

    def states(self, texts: list[str]) -> list[torch.Tensor]:
        """For each text, a vector for each of its pieces."""
        pieces = self._tokenizer(texts, truncation=True, max_length=MAX_PIECES).input_ids
        found = {}
        for rows in equal_lengths(np.array([len(ids) for ids in pieces]), np.arange(len(texts)), 32):
            found.update(zip(rows, self._model(torch.tensor([pieces[row] for row in rows]))[0], strict=True))
        return [found[row] for row in range(len(texts))]


def equal_lengths(lengths: Rows, rows: Rows, count: int) -> Iterator[Rows]:
    for length in np.unique(lengths[rows]):
        equal = rows[lengths[rows] == length]
        yield from np.array_split(equal, -(-len(equal) // count))


class PlaceEmbedding(nn.Module):
    def __init__(self, cues: int, size: int) -> None:
        super().__init__()
        self.tables = nn.Parameter(torch.zeros(cues, PLACE_VALUES, size))

    def forward(self, places: torch.Tensor) -> torch.Tensor:
        return self.tables[torch.arange(len(self.tables)), places].sum(1)


def train(
    model: nn.Module,
    epochs: list[list[tuple[torch.Tensor, ...]]],
    rate: float,
    decay: float,
    weights: torch.Tensor | None = None,
) -> None:
    """Fit to batches of (*inputs, targets), in a random order within each epoch. `weights` has one for each output."""
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, sum(map(len, epochs)), pct_start=0.1)
    for epoch in epochs:
        for index in torch.randperm(len(epoch)).tolist():
            *inputs, targets = epoch[index]
            # A sum, so that the sentences of a small batch count no more than the others.
            loss = nn.functional.binary_cross_entropy_with_logits(model(*inputs), targets, weights, reduction="sum")
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    model.eval().requires_grad_(False)


class _Head(nn.Module):
    def __init__(self, size: int, cues: int, channels: int = 192) -> None:
        super().__init__()
        self.channels = nn.Linear(size, channels)
        self.outputs = nn.Linear(2 * channels, len(OUTPUTS))
        self.places = PlaceEmbedding(cues, len(OUTPUTS))

    def forward(self, states: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
        kept = nn.functional.dropout(torch.ones_like(states[:, :1]), 0.15, self.training)
        found = self.channels(states * kept).relu()
        pooled = torch.cat([found.amax(1), 3 * found.mean(1)], 1)
        return self.outputs(nn.functional.dropout(pooled, 0.2, self.training)) + 3 * self.places(places) - 1.5


class Teacher:
    """Holds what does not depend on labels, so that it is worked out once for all folds."""

    def __init__(self, sentences: pl.DataFrame, lexicon: dict[str, str], encoder: Encoder) -> None:
        texts = sentences["text"].str.replace_all(r"`[^`]{12,}`", "`code`").str.replace_all(r"\]\([^)]*\)", "]")
        texts = texts.str.replace_many({"**": "", "’": "'"})
        distinct = texts.unique(maintain_order=True).to_list()
        states = dict(zip(distinct, encoder.states(distinct), strict=True))
        self._states = [states[text] for text in texts]
        self._lengths = np.array([len(found) for found in self._states])
        sample = torch.cat(self._states[::50])
        self._mean, self._deviation = sample.mean(0), sample.std(0)
        self._places = torch.tensor(sentences["place"].to_numpy()).long()
        self._grams = CountVectorizer(analyzer=list, min_df=3, binary=True, dtype=np.float64).fit_transform(
            _grams(words, place, lexicon)
            for words, place in sentences.select(
                pl.col("text").str.replace_all("`[^`]*`", "`").str.to_lowercase().str.extract_all(r"[a-z]+|[^\w\s]"),
                "place",
            ).iter_rows()
        )

    def probabilities(self, rows: Rows, truth: Truth) -> npt.NDArray[np.float32]:
        """Every sentence's probability for each output, learned from the labels of these rows."""
        odds = HEAD_SHARE * self._head_odds(rows, truth) + (1 - HEAD_SHARE) * self._linear_odds(rows, truth)
        return odds.sigmoid().numpy()

    def _inputs(self, rows: Rows) -> tuple[torch.Tensor, torch.Tensor]:
        return (torch.stack([self._states[row] for row in rows]) - self._mean) / self._deviation, self._places[rows]

    def _head_odds(self, rows: Rows, truth: Truth) -> torch.Tensor:
        targets = torch.tensor(truth).float()
        batches = equal_lengths(self._lengths[rows], np.random.permutation(len(rows)), 48)
        head = _Head(len(self._mean), self._places.shape[1])
        train(head, [[(*self._inputs(rows[batch]), targets[batch]) for batch in batches]] * 4, rate=1.5e-3, decay=0.1)
        odds = torch.empty(len(self._states), len(OUTPUTS))
        for batch in equal_lengths(self._lengths, np.arange(len(odds)), 128):
            odds[batch] = head(*self._inputs(batch))
        return odds

    def _linear_odds(self, rows: Rows, truth: Truth) -> torch.Tensor:
        """Logistic regression on n-grams scaled by their naive Bayes ratios."""
        grams, odds = self._grams[rows], []
        for positive in truth.T:
            prior = 2 / positive.sum()
            shares = [np.asarray(grams[side].mean(axis=0)).ravel() + prior for side in (positive, ~positive)]
            scale = 0.3 + np.abs(np.log(shares[0] / shares[1]))
            model = LogisticRegression(C=0.035, solver="liblinear", dual=True, intercept_scaling=3, max_iter=1000)
            model.fit(grams.multiply(scale).tocsr(), positive)
            odds.append(self._grams @ (model.coef_[0] * scale) + model.intercept_[0])
        return torch.tensor(np.stack(odds, 1)).float()


def _grams(words: list[str], place: list[int], lexicon: dict[str, str]) -> list[str]:
    groups = [lexicon[word].upper() if word in lexicon else word for word in words]
    pairs = [" ".join(pair) for terms in (words, groups) for pair in pairwise(["^", *terms])]
    return [*words, *groups, *pairs, *(f"place {cue} {value}" for cue, value in enumerate(place))]
