"""The strong teacher: RoBERTa, fine-tuned on the labels. This is where a refit spends its time."""

import numpy as np
import polars as pl
import torch
from extractor_teacher import PlaceEmbedding, Rows, Truth, equal_lengths
from torch import nn
from transformers import AutoModel, AutoTokenizer

from holdover.stages.learned_network import OUTPUTS

MODEL = "FacebookAI/roberta-base"
# The last two of its twelve layers are left out, for speed.
LAYERS, FROZEN_LAYERS, EPOCHS, RATE, BATCH, MAX_PIECES = 10, 4, 2, 6e-5, 32, 64


class _Classifier(nn.Module):
    def __init__(self, cues: int) -> None:
        super().__init__()
        # Dropout takes a third of the time on a processor, and two epochs do not need it.
        self.encoder = AutoModel.from_pretrained(
            MODEL,
            num_hidden_layers=LAYERS,
            add_pooling_layer=False,
            hidden_dropout_prob=0,
            attention_probs_dropout_prob=0,
        )
        for frozen in (self.encoder.embeddings, *self.encoder.encoder.layer[:FROZEN_LAYERS]):
            frozen.requires_grad_(False)
        self.head = nn.ModuleDict(
            {
                "states": nn.Linear(self.encoder.config.hidden_size, len(OUTPUTS)),
                "places": PlaceEmbedding(cues, len(OUTPUTS)),
            }
        )

    def forward(self, pieces: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
        states = self.encoder(pieces)[0]
        return self.head["states"](states.mean(1)) + self.head["places"](places) - 1.5


def tuned_odds(sentences: pl.DataFrame, rows: Rows, truth: Truth, wanted: Rows) -> torch.Tensor:
    """The log odds of each output for the `wanted` rows, learned from the labels of `rows`."""
    text = pl.col("text").str.replace_all(r"`[^`]{12,}`", "`code`").str.replace_all(r"\]\([^)]*\)", "]")
    texts = sentences.select(pl.format("{}: {}", "speaker", text)).to_series().to_list()
    pieces = AutoTokenizer.from_pretrained(MODEL)(texts, truncation=True, max_length=MAX_PIECES).input_ids
    lengths, places = np.array([len(ids) for ids in pieces]), torch.tensor(sentences["place"].to_numpy()).long()
    model, targets = _Classifier(places.shape[1]), torch.tensor(truth).float()

    def odds(chosen: Rows) -> torch.Tensor:
        return model(torch.tensor([pieces[row] for row in chosen]), places[chosen])

    epochs = [list(equal_lengths(lengths[rows], np.random.permutation(len(rows)), BATCH)) for _ in range(EPOCHS)]
    groups = [{"params": [p for p in part.parameters() if p.requires_grad]} for part in (model.encoder, model.head)]
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [RATE, 1e-3], sum(map(len, epochs)), pct_start=0.1, anneal_strategy="linear", cycle_momentum=False
    )
    for epoch in epochs:
        for batch in (epoch[index] for index in np.random.permutation(len(epoch))):
            loss = nn.functional.binary_cross_entropy_with_logits(odds(rows[batch]), targets[batch], reduction="sum")
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()

    model.eval().requires_grad_(False)
    found = torch.empty(len(wanted), len(OUTPUTS))
    for batch in equal_lengths(lengths[wanted], np.arange(len(wanted)), BATCH):
        found[batch] = odds(wanted[batch])
    return found
