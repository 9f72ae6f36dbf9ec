"""The biaffine head, against a loop over all arcs and against finite differences."""

import numpy as np
import pytest
import torch

from harness.corpora.sentences import Example
from harness.models.layers import biaffine
from harness.models.layers.biaffine import BUCKET_STARTS, FEATURE_SIZE, BiaffineParser
from harness.models.vocabulary import Vocabulary
from tests.support.models import parametrize_device
from tests.support.trees import is_tree

LABELS = [
    ["2:det", "0:root", "_", "2:_"],
    ["0:root"],
    [*["12:nmod:poss"] * 11, "0:root"],
    ["0:root", "1:det"],
]
EXAMPLES = [Example.of(["word"] * len(labels), labels) for labels in LABELS]
VOCABULARY = Vocabulary({"parse": EXAMPLES})
RELATIONS, GOLD = VOCABULARY.labels["parse"], VOCABULARY.encode_labels("parse", EXAMPLES)


def build_parser_and_features(device):
    torch.manual_seed(1)
    parser = BiaffineParser(RELATIONS, dropout=0).to(device, torch.float64)
    for weight in parser.parameters():
        torch.nn.init.normal_(weight, std=0.05)
    features = torch.randn(len(GOLD.values), FEATURE_SIZE, dtype=torch.float64, device=device)
    return parser, features.requires_grad_()


def compute_log_probabilities(parser, features, word, head):
    """Return those of the heads of `word`, and of its relations to `head`, in one sentence."""
    states = features + parser.context.lstm(features)[0]
    hidden = torch.nn.functional.leaky_relu(parser.projection(states), 0.1)
    dependents, heads, relation_dependents, relation_heads = hidden.split([96, 96, 64, 64], dim=1)

    def find_bucket(index):
        return 10 + np.sign(index - word) * sum(abs(index - word) >= BUCKET_STARTS)

    arc_scores = [
        heads[index] @ (parser.bilinear.weight @ dependents[word] + parser.bilinear.bias)
        + parser.dependent_distances(dependents[word])[find_bucket(index)]
        + parser.head_distances(heads[index])[find_bucket(index)]
        for index in range(len(features))
    ]
    left, right = relation_dependents[word], relation_heads[head]
    relation_scores = parser.relations(torch.cat([left, right, left * right]))
    relation_scores = relation_scores + parser.relation_distances[find_bucket(head)]
    return torch.stack(arc_scores).log_softmax(0), relation_scores.log_softmax(0)


def test_label_ids_round_trip():
    labels = [label for sentence in LABELS for label in sentence if label != "_"]
    assert list(VOCABULARY.decode_labels("parse", labels, GOLD.values[GOLD.values >= 0])) == labels


@parametrize_device
@pytest.mark.parametrize("group_arc_count", [1, 40, 2**17])
def test_loss_matches_a_loop_over_arcs(monkeypatch, device, group_arc_count):
    monkeypatch.setattr(biaffine, "MAX_GROUP_ARC_COUNT", group_arc_count)
    parser, features = build_parser_and_features(device)
    expected = 0
    for labels, sentence in zip(LABELS, features.split(GOLD.lengths.tolist()), strict=True):
        for word, label in enumerate(labels):
            if label != "_":
                number, relation = label.split(":", 1)
                head = int(number) - 1 if number != "0" else word
                heads, relations = compute_log_probabilities(parser, sentence, word, head)
                expected -= heads[head] + relations[RELATIONS.index(relation.strip("_"))]
    torch.testing.assert_close(parser.compute_loss(features, GOLD, 0), expected)


@parametrize_device
def test_decoded_trees_have_one_root_relation_and_their_probabilities(device):
    parser, features = build_parser_and_features(device)
    label_ids, confidences = parser.decode_trees(features, GOLD)
    root_id = RELATIONS.index("root")
    for start, end in zip(GOLD.first_positions, GOLD.offsets[1:], strict=True):
        numbers, relation_ids = np.divmod(label_ids[start:end], len(RELATIONS))
        assert is_tree(numbers)
        assert ((numbers == 0) == (relation_ids == root_id)).all()
        for word, number in enumerate(numbers):
            head = number - 1 if number else word
            heads, relations = compute_log_probabilities(parser, features[start:end], word, head)
            relations = relations.exp()
            expected = relations[relation_ids[word]] / (1 - relations[root_id]) if number else 1
            expected = (expected * heads[head].exp()).item()
            assert confidences[start + word] == pytest.approx(expected, rel=1e-4)


@parametrize_device
def test_second_derivative_matches_finite_differences(device):
    parser, features = build_parser_and_features(device)
    with torch.backends.cudnn.flags(enabled=False):
        assert torch.autograd.gradgradcheck(
            lambda inputs: parser.compute_loss(inputs, GOLD, 0.1), features, fast_mode=True
        )
