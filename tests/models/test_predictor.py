import itertools

import numpy as np
import pytest
import torch

from harness.corpora.sentences import Example
from tests.support.models import build_trainer, parametrize_device


def test_predictor_normalizes_words_and_rejects_a_string_as_a_sentence():
    tagger = build_trainer("hier-bilstm", {"upos": [Example.of(("é", "e"), "XY")]}).tagger
    assert tagger.confidences([["e\u0301"], []]) == [*tagger.confidences([("é",)]), []]
    with pytest.raises(TypeError, match="a list of words"):
        tagger.tag(["Dogs bark"])


def test_predictor_accepts_iterators_and_arrays():
    tagger = build_trainer("hier-bilstm", {"upos": [Example.of(("a", "b"), "XY")]}).tagger
    sentences = [["a", "b"], ["b", "c"]]
    for method in tagger.tag, tagger.confidences:
        expected = method(sentences)
        assert method(map(iter, sentences)) == method(np.array(sentences)) == expected != []


@parametrize_device
@pytest.mark.parametrize("model", ["hier-bilstm", "ncrf"])
def test_confidence_is_the_marginal_probability_of_the_label(model, device):
    words, paths = ("a", "b", "c"), list(itertools.product("XY", repeat=3))
    data = {"upos": [Example.of(words, path) for path in paths]}
    trainer = build_trainer(model, data, device, label_smoothing=0, loss_reduction="sum")
    (tags,), (confidences,) = trainer.tagger.tag([words]), trainer.tagger.confidences([words])
    with torch.no_grad():
        losses = [trainer.compute_loss("upos", np.array([i])).item() for i in range(len(paths))]
    probabilities = np.exp(np.negative(losses))
    expected = [
        probabilities[[path[i] == tag for path in paths]].sum() for i, tag in enumerate(tags)
    ]
    assert confidences == pytest.approx(expected, abs=1e-4)
