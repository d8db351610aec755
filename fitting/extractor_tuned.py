"""The teachers that are fine-tuned on the labels. This is where a refit spends its time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from extractor_teacher import PlaceEmbedding, Rows, Truth, equal_lengths
from torch import nn
from transformers import AutoModel, AutoTokenizer

from holdover.extract.learned.network import OUTPUTS, Floats

MAX_PIECES = 64


class Recipe(NamedTuple):
    """For speed, only the first `layers` of the model are used, and the first `frozen` of those are not tuned."""

    model: str
    layers: int
    frozen: int
    rate: float
    batch: int


# RoBERTa-base takes three times as long, and what it teaches is about as good on held-out owners.
STRONG = Recipe("sentence-transformers/all-MiniLM-L12-v2", layers=8, frozen=0, rate=1.5e-4, batch=32)
# It is much the best at rejections, and reads thirty sentences a second, so it sees only likely ones.
LARGE = Recipe("FacebookAI/roberta-large", layers=18, frozen=6, rate=3e-5, batch=24)


class _Classifier(nn.Module):
    def __init__(self, recipe: Recipe, cues: int) -> None:
        super().__init__()
        # Dropout takes a third of the time on a processor, and one epoch does not need it.
        self.encoder = AutoModel.from_pretrained(
            recipe.model,
            num_hidden_layers=recipe.layers,
            add_pooling_layer=False,
            hidden_dropout_prob=0,
            attention_probs_dropout_prob=0,
        )
        self.encoder.embeddings.requires_grad_(False)
        self.encoder.encoder.layer[: recipe.frozen].requires_grad_(False)
        self.head = nn.ModuleDict(
            {
                "states": nn.Linear(self.encoder.config.hidden_size, len(OUTPUTS)),
                "places": PlaceEmbedding(cues, len(OUTPUTS)),
            }
        )

    def forward(self, pieces: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
        # Where the processor has half precision, it halves the time. Elsewhere it would be emulated.
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            states = self.encoder(pieces)[0].float()
        return self.head["states"](states.mean(1)) + self.head["places"](places) - 1.5


class TunedTeacher:
    def __init__(self, recipe: Recipe, cues: int) -> None:
        self._recipe = recipe
        self._tokenizer, self._model = AutoTokenizer.from_pretrained(recipe.model), _Classifier(recipe, cues)

    def _batches(self, sentences: pl.DataFrame) -> Iterator[tuple[Rows, torch.Tensor, torch.Tensor]]:
        """Rows of equal length, drawn at random, with their pieces and places."""
        text = pl.col("text").str.replace_all(r"`[^`]{12,}`", "`code`").str.replace_all(r"\]\([^)]*\)", "]")
        texts = sentences.select(pl.format("{}: {}", "speaker", text)).to_series().to_list()
        pieces = self._tokenizer(texts, truncation=True, max_length=MAX_PIECES).input_ids
        lengths, places = np.array([len(ids) for ids in pieces]), torch.tensor(sentences["place"].to_numpy()).long()
        for rows in equal_lengths(lengths, np.random.permutation(len(texts)), self._recipe.batch):
            yield rows, torch.tensor([pieces[row] for row in rows]), places[rows]

    def learn(self, sentences: pl.DataFrame, truth: Truth | Floats) -> None:
        """One epoch, on top of what it has learned so far. A second makes it better, and its student no better."""
        model, targets = self._model.train(), torch.tensor(truth).float()
        epoch = list(self._batches(sentences))
        groups = [{"params": [p for p in part.parameters() if p.requires_grad]} for part in (model.encoder, model.head)]
        optimiser = torch.optim.AdamW(groups, fused=True)
        rates = [self._recipe.rate, 1e-3]
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, rates, len(epoch), pct_start=0.1, anneal_strategy="linear", cycle_momentum=False
        )
        for rows, *inputs in (epoch[index] for index in np.random.permutation(len(epoch))):
            loss = nn.functional.binary_cross_entropy_with_logits(model(*inputs), targets[rows], reduction="sum")
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()

    @torch.no_grad()
    def odds(self, sentences: pl.DataFrame) -> Floats:
        """Each sentence's log odds for each output."""
        model, found = self._model.eval(), torch.empty(sentences.height, len(OUTPUTS))
        for rows, *inputs in self._batches(sentences):
            found[rows] = model(*inputs)
        return found.numpy()
