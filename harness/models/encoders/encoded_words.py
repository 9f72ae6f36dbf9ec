"""The layer through which a network reads an encoder."""

import torch
from torch import Tensor, nn

from harness.models.batch import Batch
from harness.models.encoders.encoder import Encoder
from harness.models.encoders.transformer import Transformer


class EncodedWords(nn.Module):
    """Reads a frozen encoder's features from the batch, or runs a fine-tuned encoder."""

    _template: Tensor  # empty; it has the network's device and dtype

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.register_buffer("_template", torch.empty(0), persistent=False)
        self.transformer = Transformer(encoder) if encoder.learning_rate else None
        if self.transformer:
            # The subword embedding is most of a multilingual encoder, and few rows get updates.
            self.transformer.network.get_input_embeddings().requires_grad_(False)

    def forward(self, batch: Batch) -> Tensor:
        """Return the features of `batch`, [words, width]."""
        if self.transformer:
            return self.transformer(batch.words)
        return torch.tensor(batch.features).to(self._template)
