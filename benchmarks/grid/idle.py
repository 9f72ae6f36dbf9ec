"""A method that does no training, so that a study of it measures only the harness's overhead."""

from itertools import cycle, islice

from harness import Method, Tagger
from harness.training.tagger import History


class LabelCyclingTagger(Tagger):
    """Repeats the training labels, which cost as much to transfer and store as real predictions."""

    def __init__(self, examples):
        self.training_labels = [label for example in examples for label in example.labels]
        self.history = History(
            losses=[1.0] * 10,
            dev_accuracies=[50.0] * 10,
            dev_scores=[50.0] * 10,
            word_count=1,
            seconds=1,
        )

    def tag(self, sentences):
        labels = cycle(self.training_labels)
        return [list(islice(labels, len(words))) for words in sentences]


class Idle(Method):
    auxiliary = "N"

    def train(self, lesson):
        return LabelCyclingTagger(lesson.data[lesson.task])
