"""The constraints under which a task's classes are decoded."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from harness.evaluation.edit_scripts import CACHE_SIZE, EDIT_SCRIPTS, ScriptIndex
from harness.evaluation.encodings import LabelEncoding
from harness.evaluation.span_schemes import SpanScheme
from harness.evaluation.spans import OUTSIDE, parse_span_label
from harness.kernels import Floats, Ints
from harness.kernels.crf import decode_viterbi
from harness.models.batch import Batch
from harness.models.sparse_viterbi import SparseViterbi

MAX_DENSE_LABELS = 200  # the dense kernel is quadratic in the labels, but has no Python loop


class Constraints:
    """Forbids the illegal transitions of a span scheme, and edit scripts that do not apply."""

    def __init__(self, encoding: LabelEncoding, classes: Sequence[str]) -> None:
        self._classes = classes
        self._scheme = encoding if isinstance(encoding, SpanScheme) else None
        self._script_index = ScriptIndex(classes) if encoding == EDIT_SCRIPTS else None
        self._class_ids_by_form: dict[str, list[int]] = {}

    @property
    def is_empty(self) -> bool:
        return not (self._scheme or self._script_index)

    @cached_property
    def transitions(self) -> Floats | None:
        """0 if legal and else -inf, [labels + 1, labels + 1]. The last label is the boundary."""
        if not self._scheme:
            return None
        prefixes, types = zip(*map(parse_span_label, [*self._classes, OUTSIDE]), strict=True)
        # Legality depends only on the prefixes, and on whether the types match.
        names, prefix_ids = np.unique(prefixes, return_inverse=True)
        table = np.array(  # [prefixes, prefixes, 2]
            [
                [
                    [self._scheme.allows_prefixes(a, b, same) for same in (False, True)]
                    for b in names
                ]
                for a in names
            ]
        )
        type_names, type_ids = np.unique(types, return_inverse=True)
        is_same_type = (type_ids[:, None] == type_ids) | (type_names[type_ids] == "")
        is_legal = table[prefix_ids[:, None], prefix_ids, is_same_type.view(np.int8)]
        return np.where(is_legal, 0, -np.inf)

    @cached_property
    def _sparse_viterbi(self) -> SparseViterbi:
        return SparseViterbi(np.asarray(self.transitions) == 0)

    def mask_scores(self, scores: Tensor, batch: Batch) -> Tensor:
        """Return `scores` [words, labels] with -inf for each class that cannot label its word."""
        if not self._script_index:
            return scores
        if len(cache := self._class_ids_by_form) > CACHE_SIZE:
            cache.clear()
        for form in set(batch.forms) - cache.keys():
            cache[form] = self._script_index.find_class_ids(form)
        class_ids = list(map(cache.__getitem__, batch.forms))
        is_invalid = np.ones((len(class_ids), scores.shape[1]), bool)  # [forms, labels]
        rows = np.repeat(np.arange(len(class_ids)), list(map(len, class_ids)))
        is_invalid[rows, np.fromiter(chain.from_iterable(class_ids), np.int64)] = False
        mask = torch.as_tensor(is_invalid[batch.sentences.values], device=scores.device)
        return scores.masked_fill(mask, -torch.inf)

    def decode_scores(self, scores: Tensor, batch: Batch) -> Ints:
        """Return the valid label ids [words] with the highest sum of `scores` [words, labels]."""
        if self.transitions is None:
            return self.mask_scores(scores, batch).argmax(dim=1).cpu().numpy()
        emissions = scores.detach().to("cpu", torch.float64).contiguous().numpy()
        if len(self._classes) > MAX_DENSE_LABELS:
            return self._sparse_viterbi.decode_labels(emissions, batch.sentences.offsets)
        return decode_viterbi(emissions, self.transitions, batch.sentences.offsets)
