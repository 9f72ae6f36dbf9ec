"""The array forms of accuracy, the floor and unseen words, against loops over the words."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.corpora.sentences import Example, get_labels
from harness.evaluation.encodings import PLAIN
from harness.evaluation.majority import MajorityTable
from harness.evaluation.metrics import ACCURACY
from harness.evaluation.tasks import get_task
from harness.jobs.training_comparison import get_training_comparison
from harness.jobs.word_matches import flatten_test_set

FORMS, LABELS = st.sampled_from("abcd"), st.sampled_from(["X", "Y", "_"])
# Each word is its form, its gold label and its predicted label.
SENTENCES = st.lists(st.lists(st.tuples(FORMS, LABELS, LABELS), max_size=5), max_size=5)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(SENTENCES, st.lists(st.tuples(st.sampled_from("abe"), st.sampled_from("XYZ_"))))
def test_scores_agree_with_a_loop_over_the_words(sentences, train_words):
    gold = [Example.of([w[0] for w in words], [w[1] for w in words]) for words in sentences]
    predicted = [[w[2] for w in words] for words in sentences]
    test_set = flatten_test_set(gold)
    is_correct = test_set.match_labels(predicted)
    assert test_set.count_accuracy(is_correct) == ACCURACY.count(get_labels(gold), predicted)

    words = [word for words in sentences for word in words if word[1] != "_"]
    forms, labels = [form for form, _ in train_words], [label for _, label in train_words]
    unseen = [expected == label for form, expected, label in words if form not in forms]
    table = MajorityTable.from_labels([forms], [labels], PLAIN)
    floor_count = sum([expected] == table.tag_words([form]) for form, expected, _ in words)
    train = [Example.of(forms, labels)]
    comparison = get_training_comparison(get_task("upos"), train, gold)
    assert comparison.compute_scores(predicted, is_correct) == {
        "floor": 100 * floor_count / max(len(words), 1),
        "unseen_words": len(unseen),
        **({"unseen_accuracy": 100 * sum(unseen) / len(unseen)} if unseen else {}),
    }


def test_counts_exceed_one_byte_and_accept_numpy_strings():
    test_set = flatten_test_set([Example.of("a" * 200, "X" * 200)] * 3)
    is_correct = test_set.match_labels([list(np.array(["X"] * 200))] * 3)
    assert test_set.count_accuracy(is_correct) == ([200] * 3, [200] * 3)


def test_labels_in_the_wrong_sentence_are_refused():
    test_set = flatten_test_set([Example.of("ab", "XY"), Example.of("c", "X")])
    with pytest.raises(ValueError, match="one label for each word"):
        test_set.match_labels([["X"], ["Y", "X"]])
