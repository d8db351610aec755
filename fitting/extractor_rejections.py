"""Fits the second network, for likely rejections, and rounds it to the weights that the package runs."""

import numpy as np
import polars as pl
import torch
from extractor_student import TermEmbedding, on_grid, shuffled_epochs
from extractor_teacher import Encoder, PlaceEmbedding, train
from torch import nn

from holdover.extract.learned.network import OUTPUTS, Floats
from holdover.extract.learned.rejections import REJECTED, RejectionWeights

# Two layers of 96 units were a little better without the hard examples, and take nine times the arithmetic.
DIMENSIONS, UNITS, HIDDEN = 64, 64, 96
EPOCHS = 4
# Rejections are what it is for, so they count this many times as much as another output.
EMPHASIS = 6


class _Network(nn.Module):
    """It learns every output, as the others help it with the one that is kept."""

    def __init__(self, terms: TermEmbedding, cues: int) -> None:
        super().__init__()
        self.terms = terms
        self.reader = nn.GRU(DIMENSIONS, UNITS, bias=False, bidirectional=True)
        self.from_peaks = nn.Linear(2 * UNITS, HIDDEN)
        self.from_places = PlaceEmbedding(cues, HIDDEN)
        self.to_outputs = nn.Linear(HIDDEN, len(OUTPUTS))
        nn.init.constant_(self.to_outputs.bias, -2)

    def forward(self, ids: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
        # A batch ends with two edges, for the first model's window.
        peaks = self.reader(self.terms(ids[:-1]))[0].amax(0)
        return self.to_outputs((self.from_peaks(2 * peaks) + self.from_places(places)).relu())


def fit_rejections(
    sentences: pl.DataFrame, targets: Floats, words: list[str], lexicon: dict[str, str], encoder: Encoder
) -> RejectionWeights:
    torch.manual_seed(0)
    model = _Network(TermEmbedding(words, lexicon, encoder, DIMENSIONS), sentences["place"].arr.len()[0])
    weights = torch.ones(len(OUTPUTS))
    weights[REJECTED] = EMPHASIS
    train(model, shuffled_epochs(sentences, targets, words, EPOCHS, terms=4000), rate=4e-3, decay=0.2, weights=weights)
    return _rounded(model)


def _rounded(model: _Network) -> RejectionWeights:
    def by_gate(name: str) -> torch.Tensor:
        directions = torch.stack([getattr(model.reader, name + suffix) for suffix in ("", "_reverse")])
        return directions.unflatten(1, (3, UNITS)).permute(1, 0, 3, 2)

    embeddings, step = model.terms.rounded()
    from_places = model.from_places.tables.clone()
    from_places[0] += model.from_peaks.bias
    return RejectionWeights(
        embeddings.numpy().astype(np.int8),
        from_terms=on_grid(by_gate("weight_ih_l0") * step[:, None], 15),
        from_states=on_grid(by_gate("weight_hh_l0"), 9),
        from_peaks=on_grid(2 * model.from_peaks.weight.T.unflatten(0, (2, UNITS)), 9),
        from_places=on_grid(from_places, 10),
        to_odds=on_grid(model.to_outputs.weight[REJECTED], 10),
        to_margin=np.empty(0, np.float32),
    )
