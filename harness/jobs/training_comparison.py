"""The scores of a test set that depend on the training data: the floor, and unseen words."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, compress

import numpy as np

from harness.corpora.sentences import Examples, HashedExamples, Words, get_labels
from harness.evaluation.encodings import PLAIN
from harness.evaluation.labels import LabelSequences
from harness.evaluation.majority import MajorityTable
from harness.evaluation.metrics import ACCURACY
from harness.evaluation.scoring import FLOOR, UNSEEN_ACCURACY, UNSEEN_F1, UNSEEN_SPANS
from harness.evaluation.spans import Span, decode_spans, mask_unlabeled_words
from harness.evaluation.tasks import PARSE_TASK, Task
from harness.jobs.word_matches import WordFlags, flatten_test_set


class TrainingComparison:
    """Holds what all jobs with the same `train` and `gold` examples of `task` share."""

    def __init__(self, task: Task, train: Examples, gold: Examples) -> None:
        self._task, self._gold = task, gold
        test_set = flatten_test_set(gold)
        train_form_ids = test_set.find_forms(train)

        self._floor = {}
        if task.primary_metric == ACCURACY and task.encoding == PLAIN:
            self._floor[FLOOR] = test_set.compute_floor(train_form_ids, train)
        elif task.name != PARSE_TASK:  # a word has no most frequent head
            train_text = [example.words for example in train]
            table = MajorityTable.from_labels(train_text, get_labels(train), task.encoding)
            predicted = [table.tag_words(example.words) for example in gold]
            self._floor[FLOOR] = task.primary_metric.compute_score(get_labels(gold), predicted)

        is_seen = np.zeros(len(test_set.form_ids), np.bool)
        is_seen[train_form_ids[train_form_ids >= 0]] = True
        self._is_unseen = ~is_seen[test_set.words.ids] & test_set.is_labeled  # [words]
        self._seen_spans = {
            _get_span_words(example.words, span)
            for example in (train if task.span_scheme else ())
            for span in decode_spans(example.labels)
        }

    def compute_scores(self, predicted: LabelSequences, is_correct: WordFlags) -> dict[str, float]:
        """Return the floor, and the scores of the `predicted` labels on unseen words and spans.

        `is_correct` is the result of `FlatTestSet.match_labels` for `predicted`.
        """
        unseen_count = int(np.count_nonzero(self._is_unseen))
        scores = self._floor | {"unseen_words": unseen_count}
        if unseen_count and self._task.word_metric == ACCURACY:
            correct_count = int(np.count_nonzero(is_correct & self._is_unseen))
            scores[UNSEEN_ACCURACY] = 100 * correct_count / unseen_count
        elif unseen_count:
            gold_labels, labels = (
                [tuple(compress(chain.from_iterable(sequences), self._is_unseen.tobytes()))]
                for sequences in (get_labels(self._gold), predicted)
            )
            scores[UNSEEN_ACCURACY] = self._task.word_metric.compute_score(gold_labels, labels)
        return scores | (self._score_unseen_spans(predicted) if self._task.span_scheme else {})

    def _score_unseen_spans(self, predicted: LabelSequences) -> dict[str, float]:
        gold_count = predicted_count = matched_count = 0
        for example, labels in zip(self._gold, predicted, strict=True):
            gold_spans = self._find_unseen_spans(example.words, example.labels)
            masked_labels = mask_unlabeled_words(example.labels, labels)
            spans = self._find_unseen_spans(example.words, masked_labels)
            gold_count += len(gold_spans)
            predicted_count += len(spans)
            matched_count += len(gold_spans & spans)
        f1 = {UNSEEN_F1: 200 * matched_count / (gold_count + predicted_count)} if gold_count else {}
        return {UNSEEN_SPANS: gold_count, **f1}

    def _find_unseen_spans(self, words: Words, labels: Sequence[str]) -> set[Span]:
        spans = decode_spans(labels)
        return {span for span in spans if _get_span_words(words, span) not in self._seen_spans}


def get_training_comparison(task: Task, train: Examples, gold: Examples) -> TrainingComparison:
    return _build_comparison(task, *map(HashedExamples.from_examples, (train, gold)))


_build_comparison = lru_cache(maxsize=2048)(TrainingComparison)  # about a byte a test word each


def _get_span_words(words: Words, span: Span) -> Words:
    _, first, last = span
    return words[first : last + 1]
