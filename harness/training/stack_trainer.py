"""Train the taggers of many cells as one stack, in which none affects another."""

import time
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch

from harness.corpora.sentences import Examples
from harness.kernels import Ints
from harness.models.layers.linear import use_mixed_precision
from harness.models.predictor import split_by_sentence
from harness.models.stacking.backend import Backend
from harness.models.stacking.batch import BatchBuilder, Part
from harness.models.stacking.network import StackedNetwork
from harness.training.loop import Progress, run_epochs
from harness.training.stack_optimizer import StackOptimizer
from harness.training.stack_text import StackText
from harness.training.trainer import Trainer


class Step(NamedTuple):
    """One cell's share of a step."""

    part: int  # the index of its task's data in `StackTrainer.inputs`
    rows: Ints
    learning_rate: float


class StackTrainer:
    """An `Engine` for `trainers` on the CPU whose jobs have the same `StackShape.key`.

    Each tagger gets the initial weights and the batches that it would get alone, but other dropout.
    """

    def __init__(self, trainers: Sequence[Trainer], backend: Backend) -> None:
        self.trainers, self.taggers = trainers, [trainer.tagger for trainer in trainers]
        networks, seeds = [t.network for t in self.taggers], [t.spec.seed for t in trainers]
        self.network = StackedNetwork(networks, seeds, backend)
        self.optimizer = StackOptimizer(self.network, [t.spec.settings for t in trainers])
        self._mixed_precision = trainers[0].spec.settings.mixed_precision
        parts = [Part(cell, *item) for cell, t in enumerate(trainers) for item in t.inputs.items()]
        vocabularies = [tagger.vocabulary for tagger in self.taggers]
        self.inputs = BatchBuilder(vocabularies, parts, backend.device).concatenate_parts(parts)
        self.targets = np.concatenate([trainers[p.cell].targets[p.task].values for p in parts])
        self._part_indices = {(part.cell, part.task): index for index, part in enumerate(parts)}
        self._is_saved = np.zeros(len(trainers), bool)

    def fit(self, dev_sets: Sequence[Examples]) -> list[Progress]:
        """Train each tagger, with early stopping on its element of `dev_sets`."""
        self._dev = StackText(self.trainers, dev_sets, self.network)
        progress = list(map(Trainer.track_progress, self.trainers, dev_sets, strict=True))
        with use_mixed_precision(self._mixed_precision):
            run_epochs(self, progress)
        self.network.backend.disable_rounding()  # to tag as the saved taggers do
        del self._dev  # frees its features
        return progress

    def predict_labels(self, texts: Sequence[Examples]) -> list[list[list[str]]]:
        """Return each tagger's `predict_labels` of its element of `texts`."""
        text = StackText(self.trainers, texts, self.network)
        all_label_ids, all_labels = text.predict_label_ids(range(len(texts))), []
        for tagger, examples, label_ids in zip(self.taggers, texts, all_label_ids, strict=True):
            sentences = [example.words for example in examples]
            words = list(chain.from_iterable(sentences))
            labels = tagger.vocabulary.decode_labels(tagger.main_task, words, label_ids)
            all_labels.append(split_by_sentence(labels, sentences))
        return all_labels

    def train_epoch(self, cells: list[int]) -> None:
        start_time, schedules = time.perf_counter(), [self._schedule_epoch(c) for c in cells]
        self.network.module.train()
        parts, losses = [], []
        for index in range(max(map(len, schedules))):
            steps = [schedule[index] for schedule in schedules if index < len(schedule)]
            parts.append(np.array([step.part for step in steps]))
            batch, positions = self.inputs.select_sentences(parts[-1], [s.rows for s in steps])
            segment_losses = self.network.compute_losses(batch, self.targets[positions])
            segment_losses.sum().backward()
            self.optimizer.step(batch, np.array([step.learning_rate for step in steps]))
            losses.append(segment_losses.detach())
        # The only point in an epoch where the host needs a result of the device.
        loss_sums = np.bincount(np.concatenate(parts), torch.cat(losses).cpu().numpy())
        step_counts = np.bincount(np.concatenate(parts))
        seconds = (time.perf_counter() - start_time) / len(cells)
        for cell in cells:
            part = self._part_indices[cell, self.taggers[cell].main_task]
            self.trainers[cell].record_epoch(float(loss_sums[part] / step_counts[part]), seconds)

    def predict_dev(self, cells: list[int]) -> list[Ints]:
        return self._dev.predict_label_ids(cells)

    def save_weights(self, cells: list[int]) -> None:
        is_selected = np.isin(np.arange(len(self.trainers)), cells)
        self._is_saved |= is_selected
        for weight in self.network.weights:
            weight.save_cells(is_selected)

    def restore_weights(self) -> None:
        for weight in self.network.weights:
            weight.save_cells(~self._is_saved)
            weight.restore_cells()

    def _schedule_epoch(self, cell: int) -> list[Step]:
        return [
            Step(self._part_indices[cell, task], rows, learning_rate)
            for task, rows, learning_rate in self.trainers[cell].schedule_epoch()
        ]
