"""Score a tagger's predictions on the dev set, for early stopping."""

from typing import NamedTuple

import numpy as np

from harness.corpora.sentences import Examples, get_labels
from harness.evaluation.encodings import PLAIN
from harness.evaluation.labels import NO_LABEL
from harness.evaluation.metrics import ACCURACY
from harness.evaluation.tasks import Task
from harness.kernels import Ints
from harness.models.predictor import split_by_sentence
from harness.models.vocabulary import Vocabulary


class DevScores(NamedTuple):
    """Both are in percent."""

    primary: float
    accuracy: float


class DevScorer:
    def __init__(self, task: Task, vocabulary: Vocabulary, dev: Examples) -> None:
        self._task, self._vocabulary, self._gold = task, vocabulary, get_labels(dev)
        self._words = [word for example in dev for word in example.words]
        self._is_vectorized = task.metrics == (ACCURACY,) and task.encoding == PLAIN
        if self._is_vectorized:
            labels = [label for sentence in self._gold for label in sentence]
            ids = {label: i for i, label in enumerate(vocabulary.labels[task.name])}
            # No prediction equals -1, the id of a missing or an unknown label.
            self._gold_ids = np.array([ids.get(label, -1) for label in labels], np.int64)
            self._labeled_count = len(labels) - labels.count(NO_LABEL)

    def compute_scores(self, label_ids: Ints) -> DevScores:
        """Score `label_ids` [words], the predictions for all words of the dev set in order."""
        if self._is_vectorized:
            correct_count = int(np.count_nonzero(label_ids == self._gold_ids))
            accuracy = 100 * correct_count / max(self._labeled_count, 1)
            return DevScores(accuracy, accuracy)
        task = self._task
        labels = self._vocabulary.decode_labels(task.name, self._words, label_ids)
        predicted = split_by_sentence(labels, self._gold)
        metrics = {task.primary_metric, task.word_metric}
        scores = {metric: metric.compute_score(self._gold, predicted) for metric in metrics}
        return DevScores(scores[task.primary_metric], scores[task.word_metric])
