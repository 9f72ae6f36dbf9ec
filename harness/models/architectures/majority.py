"""The floor as a network, so that it can be run, saved and loaded like any other model."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from harness.corpora.sentences import Examples, get_labels
from harness.evaluation.edit_scripts import COPY_CLASS
from harness.evaluation.majority import MajorityTable
from harness.evaluation.span_schemes import SpanScheme
from harness.evaluation.spans import (
    CONTINUING_PREFIXES,
    NON_FINAL_PREFIXES,
    OUTSIDE,
    decode_spans,
    parse_span_label,
)
from harness.kernels import Floats, Ints
from harness.models.batch import Batch
from harness.models.network import Network
from harness.models.settings import Settings
from harness.models.vocabulary import Vocabulary

INITIAL_LOG_SCALE = 1.5


class Majority(Network):
    """Looks up each word's label. Training changes only the scale of its scores."""

    label_ids: Tensor  # [tasks, word ids]

    def __init__(self, vocabulary: Vocabulary, settings: Settings, word_size: int) -> None:
        super().__init__(vocabulary, settings, word_size)
        self.vocabulary = vocabulary
        self.log_scale = nn.Parameter(torch.tensor([INITIAL_LOG_SCALE]))
        shape = len(self.tasks), len(vocabulary.word_counts)
        self.register_buffer("label_ids", torch.zeros(shape, dtype=torch.int64))

    def count_labels(self, data: Mapping[str, Examples]) -> None:
        """Fill `label_ids` from `data`, the examples by task."""
        for task, examples in data.items():
            encoding = self.vocabulary.encodings[task]
            text = [example.words for example in examples]
            table = MajorityTable.from_labels(text, get_labels(examples), encoding)
            classes = encoding.encode_labels(list(table.labels), list(table.labels.values()))
            ids = {name: i for i, name in enumerate(self.vocabulary.labels[task])}
            row = self.label_ids[self.tasks[task]].fill_(ids.get(table.default or COPY_CLASS, 0))
            word_ids = [self.vocabulary.words[word] for word in table.labels]
            row[word_ids] = row.new_tensor([ids[name] for name in classes])

    def scores(self, batch: Batch, task: str) -> Tensor:
        labels = self.vocabulary.labels[task]
        word_ids = batch.word_ids[batch.sentences.values]  # [words]
        label_ids = self.label_ids[self.tasks[task]].cpu().numpy()[word_ids]
        if isinstance(self.vocabulary.encodings[task], SpanScheme):
            scores = _score_span_labels(labels, label_ids, batch.sentences.offsets)
        else:
            scores = (label_ids[:, None] == np.arange(len(labels))).astype(np.float32)
        return torch.as_tensor(scores).to(self.log_scale) * self.log_scale.exp()


def _score_span_labels(labels: list[str], label_ids: Ints, offsets: Ints) -> Floats:
    """Return scores [words, labels] whose best legal sequence has the spans of `label_ids`."""
    prefixes, types = map(np.array, zip(*map(parse_span_label, labels), strict=True))
    is_inside = prefixes != OUTSIDE
    continues = np.isin(prefixes, list(CONTINUING_PREFIXES))
    is_open = np.isin(prefixes, list(NON_FINAL_PREFIXES))
    scores = np.tile(~is_inside, (len(label_ids), 1)).astype(np.float32)
    for start, end in pairwise(offsets):
        for span_type, first, last in decode_spans([labels[i] for i in label_ids[start:end]]):
            has_type = is_inside & np.isin(types, [span_type, ""])
            for index in range(first, last + 1):
                # Some schemes have no label with both properties, so each counts separately.
                fit = 1 * (continues == (index > first)) + (is_open == (index < last))
                scores[start + index] = has_type * (0.8 + 0.1 * fit)
    return scores
