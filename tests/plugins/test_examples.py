"""The files in examples/ behave as docs/extending.md describes."""

import pytest
import torch

from harness.corpora.sentences import Example
from harness.jobs.lesson import Lesson
from harness.models.settings import MetaSettings
from harness.plugins.source_collection import collect_class
from harness.training.episodes import Episode
from tests.support.plugins import REPOSITORY_ROOT


def test_confident_example_keeps_only_confident_labels():
    class StubTagger:
        def __init__(self, data):
            self.data = data

        def tag(self, text):
            return [["X", "Y"], ["Z"]]

        def confidences(self, text):
            return [[0.9, 0.6], [0.1]]

    gold = Example.of(("g",), "G")
    lesson = Lesson("t", {"t": [gold]}, [], [("a", "b"), ("c",)], [], 1, train=StubTagger)
    trained = (
        collect_class(f"{REPOSITORY_ROOT}/examples/confident.py:Confident")
        .create_instance()
        .train(lesson)
    )
    assert trained.data == {"t": [gold, Example.of(("a", "b"), "X_")]}


def test_anil_example_adapts_only_the_head_and_is_second_order():
    # One step on (hb)² takes h to h(1 - 0.2b²), so the query loss hb is 1.2 at h = 1.5, b = 1,
    # with slopes 0.8 in h and 1.5 (1 - 0.6) in b.
    weights = {n: torch.tensor(v, requires_grad=True) for n, v in (("heads.0", 1.5), ("body", 1.0))}
    episode = Episode(lambda w: (w["heads.0"] * w["body"]) ** 2, lambda w: w["heads.0"] * w["body"])
    learner = collect_class(f"{REPOSITORY_ROOT}/examples/anil.py:ANIL").create_instance(
        weights, MetaSettings(1, 1, 0.1)
    )
    (loss := learner.objective(episode)).backward()
    actual = [loss.item(), *(weight.grad.item() for weight in weights.values())]
    assert actual == pytest.approx([1.2, 0.8, 0.6])


@pytest.mark.parametrize("example", ["window_model.py", "confident.py", "anil.py"])
def test_each_example_is_short_and_is_in_the_guide(example):
    source = (REPOSITORY_ROOT / "examples" / example).read_text()
    assert source.count("\n") < 50
    assert source in (REPOSITORY_ROOT / "docs/extending.md").read_text()
