"""The four networks that need no pretrained encoder, for a single task."""

import math

import torch
import torchcrf
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


class PlainNetwork(nn.Module):
    """Parameters are in the same order as in the `harness` network, so the two can be zipped."""

    def __init__(self, settings):
        super().__init__()
        self.settings, self.dropout = settings, nn.Dropout(settings.dropout)

    @torch.no_grad()
    def copy_weights(self, network):
        sources = self.convert_layouts(network.parameters())
        for weight, source in zip(self.parameters(), sources, strict=True):
            weight.copy_(source)
        return self

    def convert_layouts(self, tensors):
        """Convert each filter in `tensors` from [width * size] to `nn.Conv1d`'s [size, width]."""
        return [
            tensor.unflatten(1, (-1, weight.shape[1])).mT if weight.dim() == 3 else tensor
            for tensor, weight in zip(tensors, self.parameters(), strict=True)
        ]

    def forward(self, batch):
        scores, gold = self.compute_scores(batch), batch.label_ids
        if hasattr(self, "crf"):
            loss = -self.crf(batch.pad_sentences(scores), batch.pad_sentences(gold), batch.mask.T)
        else:
            loss = nn.functional.cross_entropy(
                scores, gold, reduction="sum", label_smoothing=self.settings.label_smoothing
            )
        divisors = {"word_mean": len(scores), "sentence_mean": len(batch.mask), "sum": 1}
        return loss / divisors[self.settings.loss_reduction]


def run_word_lstm(lstm, words, batch):
    """Map `words` [words, D] to the states [words, 2H]."""
    padded = batch.pad_sentences(words)
    packed, _ = lstm(pack_padded_sequence(padded, batch.sentence_lengths, enforce_sorted=False))
    return pad_packed_sequence(packed, batch_first=True)[0][batch.mask]


def run_character_lstm(lstm, characters, batch):
    """Map `characters` [max length, words, D] to the final states [words, 2H]."""
    packed = pack_padded_sequence(characters, batch.word_lengths, enforce_sorted=False)
    _, (final_states, _) = lstm(packed)
    return torch.cat([final_states[0], final_states[1]], dim=1)


def run_character_cnn(convolution, characters, batch):
    """Map `characters` [max length, words, D] to the max-pooled activations [words, filters]."""
    activations = convolution(characters.permute(1, 2, 0))
    window_ends = torch.arange(activations.shape[2]) + convolution.kernel_size[0]
    is_padding = (window_ends > batch.word_lengths[:, None]).to(activations.device)
    return activations.masked_fill(is_padding[:, None], -torch.inf).max(dim=2).values


class PlainHierBiLSTM(PlainNetwork):
    def __init__(self, vocabulary, settings, word_size, label_count):
        super().__init__(settings)
        self.characters = nn.Embedding(vocabulary.character_ids, 100)
        self.words = nn.Embedding(len(vocabulary.word_counts), word_size)
        self.spelling = nn.LSTM(100, 100, bidirectional=True)
        self.context = nn.LSTM(word_size + 200, 100, bidirectional=True)
        self.head = nn.Linear(200, label_count)
        self.register_buffer("counts", torch.tensor(vocabulary.word_counts))

    def compute_scores(self, batch):
        word_ids = batch.word_ids
        if self.training:
            drop_rates = 0.25 / (0.25 + self.counts[word_ids])
            word_ids = word_ids.masked_fill(torch.rand_like(drop_rates) < drop_rates, 0)
        characters = self.characters(batch.character_ids)
        character_features = run_character_lstm(self.spelling, characters, batch)
        words = self.dropout(torch.cat([self.words(word_ids), character_features], dim=1))
        return self.head(self.dropout(run_word_lstm(self.context, words, batch)))


class PlainResidualCRF(PlainNetwork):
    def __init__(self, vocabulary, settings, word_size, label_count):
        super().__init__(settings)
        self.crf = torchcrf.CRF(label_count)
        self.context = nn.LSTM(word_size, 256, bidirectional=True)
        self.characters = nn.Embedding(vocabulary.character_ids, 17)
        self.filters = nn.ModuleList(nn.Conv1d(17, 128, width) for width in (2, 3))
        self.head = nn.Linear(512 + 256 + word_size, label_count)

    def compute_scores(self, batch):
        characters = self.characters(batch.character_ids)
        character_features = [
            run_character_cnn(convolution, characters, batch) for convolution in self.filters
        ]
        states = run_word_lstm(self.context, batch.vectors, batch)
        features = torch.cat([states, *character_features, batch.vectors], dim=1)
        return self.head(self.dropout(features))


class PlainNCRF(PlainNetwork):
    def __init__(self, vocabulary, settings, word_size, label_count):
        super().__init__(settings)
        self.crf = torchcrf.CRF(label_count)
        self.characters = nn.Embedding(vocabulary.character_ids, 30)
        self.words = nn.Embedding(len(vocabulary.word_counts), word_size)
        self.filters = nn.Conv1d(30, 50, 3)
        self.context = nn.LSTM(word_size + 50, 100, bidirectional=True)
        self.head = nn.Linear(200, label_count)

    def compute_scores(self, batch):
        characters = self.dropout(self.characters(batch.character_ids))
        character_features = run_character_cnn(self.filters, characters, batch)
        words = self.dropout(torch.cat([self.words(batch.word_ids), character_features], dim=1))
        return self.head(self.dropout(run_word_lstm(self.context, words, batch)))


class PlainLAN(PlainNetwork):
    def __init__(self, vocabulary, settings, word_size, label_count):
        super().__init__(settings)
        self.characters = nn.Embedding(vocabulary.character_ids, 30)
        self.words = nn.Embedding(len(vocabulary.word_counts), word_size)
        self.labels = nn.Embedding(label_count, 400)
        self.spelling = nn.LSTM(30, 25, bidirectional=True)
        self.first = nn.LSTM(word_size + 50, 200, bidirectional=True)
        self.last = nn.LSTM(800, 200, bidirectional=True)
        self.query, self.key, self.value, self.last_query, self.last_key = (
            nn.Sequential(nn.Linear(400, 400), nn.ReLU()) for _ in range(5)
        )

    def compute_scores(self, batch):
        characters, labels = self.dropout(self.characters(batch.character_ids)), self.labels.weight
        character_features = run_character_lstm(self.spelling, characters, batch)
        words = self.dropout(torch.cat([self.words(batch.word_ids), character_features], dim=1))
        states = self.dropout(run_word_lstm(self.first, words, batch))
        projected = self.query(states), self.key(labels), self.value(labels)
        heads = nn.functional.scaled_dot_product_attention(
            *(matrix.unflatten(1, (5, 80)).transpose(0, 1) for matrix in projected),
            dropout_p=self.dropout.p * self.training,
        )
        attended = heads.transpose(0, 1).flatten(1) + states
        states = self.dropout(run_word_lstm(self.last, torch.cat([states, attended], dim=1), batch))
        return self.last_query(states) @ self.last_key(labels).T / math.sqrt(400)


PLAIN_NETWORKS = {
    "hier-bilstm": PlainHierBiLSTM,
    "residual-crf": PlainResidualCRF,
    "ncrf": PlainNCRF,
    "lan": PlainLAN,
}


def build_plain_copy(model_name, network, vocabulary):
    """Return the plain equivalent of `network`, with the same weights, device and dtype."""
    (label_count,) = network.label_counts
    plain = PLAIN_NETWORKS[model_name](vocabulary, network.settings, network.word_size, label_count)
    return plain.to(next(network.parameters())).copy_weights(network)
