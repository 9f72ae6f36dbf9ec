"""The stacked form of each layer. It is built from that layer of every cell, and called alike."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from harness.kernels import Ints
from harness.kernels.dropout import draw_uniform
from harness.models.encoders.encoded_words import EncodedWords
from harness.models.layers.bilstm import BiLSTM
from harness.models.layers.dropout import Dropout, WordDropout, compute_word_dropout_rates
from harness.models.stacking.backend import Backend, LSTMWeights
from harness.models.stacking.batch import StackedBatch
from harness.models.stacking.segments import Segments, StackedRagged
from harness.models.stacking.weights import StackedWeight


class StackContext:
    """What the layers need to know beyond the arguments of their ordinary form."""

    batch: StackedBatch  # the one that is being scored

    def __init__(self, backend: Backend, seeds: Sequence[int]) -> None:
        self.backend = backend
        self._counters = np.array([np.random.default_rng(seed).integers(2**62) for seed in seeds])

    def draw_seeds(self) -> Ints:
        """Return a seed per segment. It depends only on the cell's seed and its earlier draws."""
        self._counters[self.batch.cells] += 2**32
        return self._counters[self.batch.cells]


class StackedLayer(nn.Module):
    def __init__(self, layers: Sequence[Any], context: StackContext) -> None:
        super().__init__()
        self.context, self.backend = context, context.backend


class StackedEmbedding(StackedLayer):
    def __init__(self, layers: Sequence[nn.Embedding], context: StackContext) -> None:
        super().__init__(layers, context)
        self.table = StackedWeight([[layer.weight] for layer in layers], self.backend.device)
        self.sparse = layers[0].sparse

    @property
    def weight(self) -> Tensor:
        return self.table.values

    def forward(self, ids: Tensor) -> Tensor:
        """`ids` must have no duplicates, so that the gradient involves no sum."""
        return nn.functional.embedding(ids, self.weight)


class StackedWordEmbedding(StackedEmbedding):
    def forward(self, ids: Tensor) -> Tensor:
        """`ids` [forms] repeats the unknown word, whose gradient needs a fixed summation order."""
        unique, segments, indices = self.context.batch.form_segments.factorize_values(ids.numpy())
        self.table.sparse_segments = segments
        unique_ids = self.backend.upload_array(unique)
        rows = nn.functional.embedding(unique_ids, self.weight, sparse=self.sparse)
        return self.backend.gather_rows(rows, indices)


class StackedWordDropout(StackedLayer):
    def forward(self, batch: StackedBatch, device: torch.device) -> Tensor:
        """The result stays on the CPU, where `StackedWordEmbedding` needs it."""
        if not self.training:
            return torch.from_numpy(batch.word_ids)
        numbers = draw_uniform(batch.form_segments.offsets, self.context.draw_seeds())
        unknown_ids = batch.unknown_ids.repeat(batch.form_segments.lengths)
        is_dropped = numbers < compute_word_dropout_rates(batch.counts)
        return torch.from_numpy(np.where(is_dropped, unknown_ids, batch.word_ids))


class StackedDropout(StackedLayer):
    def __init__(self, layers: Sequence[Dropout], context: StackContext) -> None:
        super().__init__(layers, context)
        self.rates = np.array([float(layer.p) for layer in layers])

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        offsets, cells = self.context.batch.find_segments(len(input))
        seeds = self.context.draw_seeds()
        mask = self.backend.draw_masks(offsets * input.shape[1], self.rates[cells], seeds)
        return input * mask.view_as(input)


class StackedBiLSTM(StackedLayer):
    def __init__(self, layers: Sequence[BiLSTM], context: StackContext) -> None:
        super().__init__(layers, context)
        # `all_weights` is [direction][input weight, hidden weight, input bias, hidden bias].
        by_kind = zip(*(zip(*layer.lstm.all_weights, strict=True) for layer in layers), strict=True)
        self.weights = nn.ModuleList(StackedWeight(kind, self.backend.device) for kind in by_kind)

    def forward(self, table: Tensor, sequences: StackedRagged) -> Tensor:
        return self.backend.run_bilstm(table, self._get_weights(), sequences, is_final_only=False)

    def compute_final_states(self, table: Tensor, sequences: StackedRagged) -> Tensor:
        return self.backend.run_bilstm(table, self._get_weights(), sequences, is_final_only=True)

    def _get_weights(self) -> LSTMWeights:
        return LSTMWeights(*self.weights.parameters())


class StackedHeads(StackedLayer):
    """The output layers of all tasks of all cells. Each segment uses that of its task."""

    def __init__(self, layers: Sequence[nn.ModuleList], context: StackContext) -> None:
        super().__init__(layers, context)
        heads: list[Any] = [head for cell_heads in layers for head in cell_heads]
        cells = np.arange(len(layers)).repeat(list(map(len, layers)))
        self.weight = StackedWeight([[head.weight] for head in heads], self.backend.device, cells)
        self.bias = StackedWeight([[head.bias] for head in heads], self.backend.device, cells)

    def __getitem__(self, task_index: int) -> Callable[[Tensor], Tensor]:
        return self

    def forward(self, input: Tensor) -> Tensor:
        batch = self.context.batch
        segments = Segments(batch.word_segments.offsets, batch.heads)
        return self.backend.project_rows(
            input, self.weight.values, self.bias.values, self.weight.offsets, segments
        )


class StackedEncodedWords(StackedLayer):
    def forward(self, batch: StackedBatch) -> Tensor:
        rows = self.backend.upload_array(batch.feature_rows)
        return batch.feature_table.index_select(0, rows).float()


STACKED_LAYERS: dict[type[nn.Module], type[StackedLayer]] = {
    nn.Embedding: StackedEmbedding,
    WordDropout: StackedWordDropout,
    Dropout: StackedDropout,
    BiLSTM: StackedBiLSTM,
    nn.ModuleList: StackedHeads,
    EncodedWords: StackedEncodedWords,
}


def stack_layers(name: str, layers: Sequence[nn.Module], context: StackContext) -> StackedLayer:
    """Return the stacked form of `layers`, which are the attribute `name` of each network."""
    layer_class = StackedWordEmbedding if name == "words" else STACKED_LAYERS[type(layers[0])]
    return layer_class(layers, context)
