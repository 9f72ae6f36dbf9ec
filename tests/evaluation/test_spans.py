import random

import pytest
from seqeval.metrics.sequence_labeling import get_entities

from harness.evaluation.spans import decode_spans, is_span_scheme


@pytest.mark.parametrize("prefixes", ["BI", "I", "BIES"])
def test_decode_spans_matches_seqeval_on_ill_formed_sequences(prefixes):
    labels = [
        "O",
        *(f"{prefix}-{span_type}" for prefix in prefixes for span_type in ("PER", "LOC-part")),
    ]
    rng = random.Random(1)
    for _ in range(1000):
        sequence = rng.choices(labels, k=rng.randint(1, 8))
        assert decode_spans(sequence) == get_entities(sequence)


@pytest.mark.parametrize(
    "labels",
    [
        "B-PER I-PER O B-LOC",
        "B_PER I_PER O B_LOC",
        "PER-B PER-I O LOC-B",
        "PER_B PER_I - LOC_B",
        "B_PER I O B_LOC",
        "PER PER O LOC",
    ],
)
def test_decode_spans_reads_every_spelling(labels):
    assert decode_spans(labels.split()) == [("PER", 0, 1), ("LOC", 3, 3)]


@pytest.mark.parametrize("labels", ["O B-PER I-PER _", "O I-LOC", "S-X B-X E-X", "B I O", "X_B -"])
def test_is_span_scheme_accepts_span_labels(labels):
    assert is_span_scheme(set(labels.split()))


@pytest.mark.parametrize(
    "labels",
    ["NOUN VERB", "O N V", "B E I S", "I--------", "-LRB- B-X", "O", "_", "O I", "N_S V_M"],
)
def test_is_span_scheme_rejects_other_tag_sets(labels):
    assert not is_span_scheme(set(labels.split()))
