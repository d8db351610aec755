"""Fits the network that reads every sentence, and rounds it to the weights that the package runs."""

import numpy as np
import numpy.typing as npt
import polars as pl
import torch
from extractor_teacher import Encoder, PlaceEmbedding, train
from torch import nn

from holdover.extract.learned.network import OUTPUTS, WINDOW, Weights, batches
from holdover.extract.learned.terms import EDGE, ENDINGS, FIRST_KNOWN, UNKNOWN, Vocabulary, cut_terms

DIMENSIONS, CHANNELS, HIDDEN = 48, 96, 96
EPOCHS = 5
_PRETRAINED_DIMENSIONS = 128
_SUFFIXES = ("ing", "ed", "ly", "tion", "er", "est", "s", "")


class TermEmbedding(nn.Module):
    """A word's embedding is the sum of what MiniLM, the lexicon and its suffix say, and a part of its own."""

    def __init__(self, words: list[str], lexicon: dict[str, str], encoder: Encoder, size: int) -> None:
        super().__init__()
        vectors = encoder.word_vectors(words)
        vectors = nn.functional.normalize(vectors - vectors.mean(0))
        vectors = vectors @ torch.linalg.svd(vectors, full_matrices=False).Vh[:_PRETRAINED_DIMENSIONS].T
        groups = sorted(set(lexicon.values()))
        kinds = [(lexicon.get(word), next(filter(word.endswith, _SUFFIXES))) for word in words]
        marks = torch.tensor([[kind in pair for kind in (*groups, *_SUFFIXES)] for pair in kinds]).float()
        known = torch.cat([vectors / vectors.std(), 6 * marks], 1)
        self.known = nn.functional.pad(known, (0, 0, FIRST_KNOWN, 0))
        # What a word is read as when it is missing from the vocabulary, as many are in other people's logs.
        endings = [UNKNOWN + 1 + ENDINGS.index(word[-2:]) if word[-2:] in ENDINGS else UNKNOWN for word in words]
        self.unknown = torch.tensor([EDGE, *range(UNKNOWN, FIRST_KNOWN), *endings])
        self.from_known = nn.Linear(known.shape[1], size, bias=False)
        self.own = nn.Parameter(torch.zeros(len(self.known), size))

    def _embed(self, ids: torch.Tensor) -> torch.Tensor:
        return self.from_known(self.known[ids]) + 2 * nn.functional.embedding(ids, self.own)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        ids = torch.where(torch.rand(ids.shape) < 0.04, self.unknown[ids], ids)
        distinct, inverse = ids.unique(return_inverse=True)
        return nn.functional.embedding(inverse, self._embed(distinct))

    def rounded(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Every term's embedding in whole steps that fit a byte, and each dimension's step."""
        exact = self._embed(torch.arange(len(self.own)))
        step = exact.abs().amax(0) / 127
        return (exact / step).round(), step


class _Student(nn.Module):
    def __init__(self, terms: TermEmbedding, cues: int) -> None:
        super().__init__()
        self.terms = terms
        self.taps = nn.Linear(WINDOW * DIMENSIONS, CHANNELS, bias=False)
        self.from_channels = nn.Linear(CHANNELS, HIDDEN)
        self.from_places = PlaceEmbedding(cues, HIDDEN)
        self.to_outputs = nn.Linear(HIDDEN, len(OUTPUTS))
        nn.init.constant_(self.to_outputs.bias, -2)

    def forward(self, ids: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
        terms = self.terms(ids)
        windows = torch.cat([terms[place : len(ids) - WINDOW + 1 + place] for place in range(WINDOW)], 2)
        channels = self.taps(windows).max(0).values
        return self.to_outputs((self.from_channels(channels) + self.from_places(places)).relu())


def fit_student(
    sentences: pl.DataFrame,
    targets: npt.NDArray[np.float32],
    words: list[str],
    lexicon: dict[str, str],
    encoder: Encoder,
) -> Weights:
    torch.manual_seed(0)
    student = _Student(TermEmbedding(words, lexicon, encoder, DIMENSIONS), sentences["place"].arr.len()[0])
    train(student, shuffled_epochs(sentences, targets, words, EPOCHS, terms=3000), rate=4e-3, decay=0.2)
    return _rounded(student, words)


def shuffled_epochs(
    sentences: pl.DataFrame, targets: npt.NDArray[np.float32], words: list[str], count: int, terms: int
) -> list[list[tuple[torch.Tensor, ...]]]:
    """For each epoch, batches of ids, places and targets, with about this many `terms` each."""
    random = np.random.default_rng(0)
    places = torch.tensor(sentences["place"].to_numpy()).long()
    vocabulary, epochs = Vocabulary(words), []
    for _ in range(count):
        order = random.permutation(sentences.height)
        found = batches(vocabulary.ids(cut_terms(sentences["text"].gather(order))), terms)
        epochs.append(
            [(torch.tensor(ids).long(), places[order[rows]], torch.tensor(targets[order[rows]])) for rows, ids in found]
        )
    return epochs


def _rounded(student: _Student, words: list[str]) -> Weights:
    embeddings, step = student.terms.rounded()
    taps = student.taps.weight.T.reshape(WINDOW, DIMENSIONS, CHANNELS) * step[:, None]
    tables = embeddings @ taps
    # A little under 127 leaves room for rounding.
    scale = 120 / torch.maximum(tables.amax(1).sum(0), -tables.amin(1).sum(0))
    from_places = student.from_places.tables.clone()
    from_places[0] += student.from_channels.bias
    return Weights(
        words,
        embeddings.numpy().astype(np.int8),
        taps=on_grid(taps * scale, 12),
        from_channels=on_grid(student.from_channels.weight.T / scale[:, None], 14),
        from_places=on_grid(from_places, 14),
        to_outputs=on_grid(student.to_outputs.weight.T, 10),
        bias=on_grid(student.to_outputs.bias, 10),
        from_context=np.empty(0, np.float32),
    )


def on_grid(values: torch.Tensor, bits: int) -> npt.NDArray[np.float32]:
    return ((values * 2**bits).round() / 2**bits).contiguous().numpy()
