"""Dropout of features and of words."""

from typing import Any

import torch
from torch import Tensor, nn

from harness.kernels.dropout import fill_mask
from harness.models.batch import Batch
from harness.models.vocabulary import UNKNOWN


class Dropout(nn.Dropout):
    """torch samples a CPU mask sequentially, so this samples only a seed for `fill_mask`."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and input.is_cpu):
            return super().forward(input)
        mask = torch.empty(input.shape)
        fill_mask(mask.numpy().ravel(), float(self.p), int(torch.randint(2**62, ())))
        return input * mask.to(input.dtype)


class WordDropout(nn.Module):
    """Replaces rare words by UNKNOWN in training, which trains that embedding."""

    def forward(self, batch: Batch, device: torch.device) -> Tensor:
        """Return the word id of each form of `batch`, [forms]."""
        word_ids = torch.as_tensor(batch.word_ids, device=device)
        if not self.training:
            return word_ids
        rates = compute_word_dropout_rates(torch.as_tensor(batch.counts, device=device))
        return word_ids.masked_fill(torch.rand_like(rates) < rates, UNKNOWN)


def compute_word_dropout_rates(counts: Any) -> Any:
    """Return the rates of Kiperwasser and Goldberg (2016) for a tensor or array of frequencies."""
    return 0.25 / (0.25 + counts)
