import itertools
import random

import pytest
from seqeval import scheme as oracle
from seqeval.metrics import classification_report

from harness.evaluation.scoring import compute_scores
from harness.evaluation.span_schemes import MIXED, SPAN_SCHEMES, infer_scheme
from harness.evaluation.tasks import get_task, infer_task
from tests.support.spans import is_legal, list_labels, list_legal_sequences, write_spans

SCHEMES = {scheme.name: scheme for scheme in SPAN_SCHEMES if scheme != MIXED}


@pytest.mark.parametrize("name", SCHEMES)
def test_legal_sequences_are_exactly_those_that_spell_spans(name):
    scheme = SCHEMES[name]
    sequences = itertools.product(list_labels(scheme.prefixes), repeat=3)
    assert {s for s in sequences if is_legal(scheme, s)} == list_legal_sequences(name, 3)


@pytest.mark.parametrize("name", SCHEMES)
def test_infer_scheme_recognizes_each_scheme(name):
    assert infer_scheme(sorted(list_legal_sequences(name, 3))).name == name


def test_infer_scheme_tolerates_some_ill_formed_spans():
    assert infer_scheme([["B-X", "I-X"], ["B-Y"], ["O", "I-X"]]).name == "IOB2"
    assert infer_scheme([["PER", "PER", "O", "LOC"]]).name == "IOB1"
    assert infer_scheme([["S-X", "U-X"]]) == MIXED


@pytest.mark.parametrize("name", ["IOB1", "IOB2", "IOE2", "IOBES", "BILOU"])
def test_scores_match_seqeval_overall_and_by_type(name):
    rng, labels = random.Random(1), list_labels(SCHEMES[name].prefixes)
    spans = [("X", 0, 1), ("X", 2, 2), ("Y", 3, 5), ("Y", 6, 6), ("X", 7, 7)]

    def corrupt(sequence, rate):
        return [rng.choice(labels) if rng.random() < rate else label for label in sequence]

    gold = [corrupt(write_spans(name, sorted(rng.sample(spans, 3)), 8), 0.05) for _ in range(150)]
    predicted = [corrupt(sequence, 0.3) for sequence in gold]
    scores = compute_scores(infer_task(get_task("ner"), gold), gold, predicted)
    actual = {"micro avg": scores.values} | {t: c.scores for t, c in scores.span_counts.items()}

    modes = {"strict_": {"mode": "strict", "scheme": getattr(oracle, name)}}
    modes |= {} if name == "BILOU" else {"": {}}  # seqeval's default mode does not know L and U
    for prefix, options in modes.items():
        report = classification_report(gold, predicted, output_dict=True, **options)
        for row in "micro avg", "X", "Y":
            expected = [100 * report[row][key] for key in ("precision", "recall", "f1-score")]
            values = [actual[row][prefix + key] for key in ("precision", "recall", "f1")]
            assert values == pytest.approx(expected)
