"""The base classes of networks, which compute losses and predictions from label scores."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from harness.errors import UserError
from harness.evaluation.arcs import ARCS
from harness.kernels import Ints
from harness.models.batch import Batch
from harness.models.constraints import Constraints
from harness.models.layers.biaffine import FEATURE_SIZE, BiaffineParser
from harness.models.layers.crf import CRF
from harness.models.layers.dropout import Dropout
from harness.models.model_spec import MAX_CRF_LABELS
from harness.models.ragged import Ragged
from harness.models.settings import Settings
from harness.models.vocabulary import IGNORED, Vocabulary


class Network(nn.Module):
    """Labels each word with a softmax. `forward` returns the loss, as `functional_call` needs.

    A subclass defines `scores`. If it has a trainable word embedding, that is `self.words`.
    For the task `parse`, `scores` returns the input features of `self.parser`, and their width
    takes the role of the label count.
    """

    # For user-defined classes. Built-in models declare these in `MODELS`, which needs no torch.
    defaults: ClassVar[Mapping[str, Any]]
    vector_size: ClassVar[int]
    needs_vectors: ClassVar[bool]
    can_parse: ClassVar[bool]

    words: nn.Embedding

    def __init__(self, vocabulary: Vocabulary, settings: Settings, word_size: int) -> None:
        super().__init__()
        self.settings, self.word_size = settings, word_size
        self.dropout = Dropout(settings.dropout)
        # Per-task layers are stored by index, because a task's name may not be a valid attribute.
        self.tasks = {task: i for i, task in enumerate(vocabulary.labels)}
        self.label_counts = [len(labels) for labels in vocabulary.labels.values()]
        self.label_constraints = {
            task: Constraints(vocabulary.encodings[task], labels)
            for task, labels in vocabulary.labels.items()
        }
        self.parse_task = next((t for t, e in vocabulary.encodings.items() if e == ARCS), None)
        if self.parse_task:
            self.parser = BiaffineParser(vocabulary.labels[self.parse_task], settings.dropout)
            self.label_counts[self.tasks[self.parse_task]] = FEATURE_SIZE

    def for_each_task(self, layer: Callable[[int], nn.Module]) -> nn.ModuleList:
        """Build one module per task, by calling `layer` with the task's label count."""
        return nn.ModuleList(map(layer, self.label_counts))

    def scores(self, batch: Batch, task: str) -> Tensor:
        """Return the score of each label for each word, [words, labels]."""
        raise NotImplementedError

    def forward(self, batch: Batch, task: str, gold: Ragged) -> Tensor:
        divisor = {
            "word_mean": int(np.count_nonzero(gold.values != IGNORED)) or 1,
            "sentence_mean": len(gold.lengths),
            "sum": 1,
        }[self.settings.loss_reduction]
        return self.summed_loss(compute_scores(self, batch, task), task, gold) / divisor

    def summed_loss(self, scores: Tensor, task: str, gold: Ragged) -> Tensor:
        if task == self.parse_task:
            return self.parser.compute_loss(scores, gold, self.settings.label_smoothing)
        return nn.functional.cross_entropy(
            scores,
            torch.as_tensor(gold.values, device=scores.device),
            ignore_index=IGNORED,
            reduction="sum",
            label_smoothing=self.settings.label_smoothing,
        )

    def decode(self, batch: Batch, task: str) -> Ints:
        """Return the best label id of each word, [words]."""
        return self.decode_scores(compute_scores(self, batch, task), batch, task)

    def decode_scores(self, scores: Tensor, batch: Batch, task: str) -> Ints:
        """Return the best valid label ids [words] for the `scores` [words, labels] of `batch`."""
        if task == self.parse_task:
            return self.parser.decode_trees(scores, batch.sentences).label_ids
        return self.label_constraints[task].decode_scores(scores, batch)

    def is_argmax(self, task: str) -> bool:
        """Return whether `decode_scores` returns each word's highest-scoring label of `task`."""
        return task != self.parse_task and self.label_constraints[task].is_empty

    def confidence(self, batch: Batch, task: str) -> NDArray[np.float32]:
        """Return the probability of each word's decoded label, [words]."""
        scores = self.label_constraints[task].mask_scores(compute_scores(self, batch, task), batch)
        if task == self.parse_task:
            return self.parser.decode_trees(scores, batch.sentences).confidences
        label_ids = torch.as_tensor(self.decode_scores(scores, batch, task), device=scores.device)
        return scores.softmax(dim=1).gather(1, label_ids[:, None])[:, 0].cpu().numpy()


class CRFNetwork(Network):
    """Labels the words of a sentence jointly, with one CRF per task.

    A CRF's cost is quadratic in the labels, so a task with more than `max_crf_labels` has none.
    """

    max_crf_labels: ClassVar[int] = MAX_CRF_LABELS

    def __init__(self, vocabulary: Vocabulary, settings: Settings, word_size: int) -> None:
        super().__init__(vocabulary, settings, word_size)
        self.crfs = nn.ModuleList()
        for task, label_count in zip(self.tasks, self.label_counts, strict=True):
            has_crf = label_count <= self.max_crf_labels and task != self.parse_task
            self.crfs.append(CRF(label_count) if has_crf else nn.Module())

    def has_crf(self, task: str) -> bool:
        return isinstance(self.crfs[self.tasks[task]], CRF)

    def crf(self, task: str) -> CRF:
        crf = self.crfs[self.tasks[task]]
        assert isinstance(crf, CRF)
        return crf

    def summed_loss(self, scores: Tensor, task: str, gold: Ragged) -> Tensor:
        if not self.has_crf(task):
            return super().summed_loss(scores, task, gold)
        return self.crf(task).compute_loss(scores, gold)

    def decode_scores(self, scores: Tensor, batch: Batch, task: str) -> Ints:
        if not self.has_crf(task):
            return super().decode_scores(scores, batch, task)
        constraints, offsets = self.label_constraints[task], batch.sentences.offsets
        scores = constraints.mask_scores(scores, batch)
        return self.crf(task).decode_labels(scores, offsets, constraints.transitions)

    def is_argmax(self, task: str) -> bool:
        return not self.has_crf(task) and super().is_argmax(task)

    def confidence(self, batch: Batch, task: str) -> NDArray[np.float32]:
        """Return the marginal probability of each word's label on the best path.

        The gradient of a path's loss is each label's marginal, minus 1 on the path.
        """
        if not self.has_crf(task):
            return super().confidence(batch, task)
        scores = self.label_constraints[task].mask_scores(compute_scores(self, batch, task), batch)
        scores = scores.detach().requires_grad_()
        best = Ragged(self.decode_scores(scores, batch, task), batch.sentences.offsets)
        with torch.enable_grad():
            (gradient,) = torch.autograd.grad(self.crf(task).compute_loss(scores, best), scores)
        return 1 + gradient.cpu().numpy()[np.arange(len(scores)), best.values]

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any) -> None:
        """Keep each CRF of a saved tagger, which can exceed `max_crf_labels`."""
        for task, index in self.tasks.items():
            if f"{prefix}crfs.{index}.transitions" in state_dict and not self.has_crf(task):
                self.crfs[index] = CRF(self.label_counts[index])
        super()._load_from_state_dict(state_dict, prefix, *args)


def compute_scores(network: Network, batch: Batch, task: str) -> Tensor:
    """Call `network.scores` and validate the shape, because the CRF kernels do not check bounds."""
    scores = network.scores(batch, task)
    expected = len(batch.sentences.values), network.label_counts[network.tasks[task]]
    if not isinstance(scores, Tensor) or scores.shape != expected:
        actual = list(scores.shape) if isinstance(scores, Tensor) else type(scores).__name__
        raise UserError(
            f"{type(network).__name__}.scores must return a tensor [words, labels];"
            f" that was {list(expected)}, and it returned {actual}"
        )
    return scores
