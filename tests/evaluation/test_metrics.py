import pytest
from seqeval.metrics import f1_score

from harness.evaluation.metrics import ACCURACY, METRICS, SPAN_F1


def test_accuracy_ignores_words_without_a_gold_label():
    assert ACCURACY.compute_score([("X", "_", "Y")], [["X", "_", "X"]]) == 50


def test_accuracy_counts_correct_and_labeled_words_per_sentence():
    counts = ACCURACY.count([("X", "Y"), ("_", "X"), ("_",)], [["X", "X"], ["Y", "X"], ["X"]])
    assert (counts.numerators, counts.denominators) == ([1, 1, 0], [2, 1, 0])


def test_span_f1_matches_seqeval():
    gold = [["B-PER", "I-PER", "O", "B-LOC"], ["O", "O"], ["B-ORG"]]
    predicted = [["B-PER", "O", "O", "B-LOC"], ["B-LOC", "O"], ["B-ORG"]]
    assert SPAN_F1.count(gold, predicted) == ([2, 0, 2], [4, 1, 2])
    assert SPAN_F1.compute_score(gold, predicted) == pytest.approx(100 * f1_score(gold, predicted))


def test_span_f1_excludes_words_without_a_gold_label():
    assert SPAN_F1.count([["B-X", "_", "O"]], [["B-X", "I-X", "B-Y"]]) == ([2], [3])


@pytest.mark.parametrize("name", sorted(METRICS.keys() - {"lemmas"}))
def test_metric_is_zero_without_gold_labels(name):
    assert METRICS[name].compute_score([("_",)], [["B-X"]]) == 0


@pytest.mark.parametrize("name", METRICS)
@pytest.mark.parametrize("predicted", [[], [["O"]]], ids=["sentence-count", "word-count"])
def test_metric_rejects_predictions_of_another_length(name, predicted):
    with pytest.raises(ValueError, match="shorter"):
        METRICS[name].count([("O", "O")], predicted)
