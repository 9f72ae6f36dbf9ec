"""A method: classic self-training, in which a tagger learns from its own surest labels."""

from harness import Example, Lesson, Method, Tagger


class Confident(Method):
    unlabelled = "target"  # the text to be tagged; "train" is the rest of the training split

    def __init__(self, *, threshold: float = 0.7, rounds: int = 1) -> None:
        self.threshold, self.rounds = threshold, rounds

    def train(self, lesson: Lesson) -> Tagger:
        tagger, text = lesson.train(lesson.data), lesson.unlabelled
        for _ in range(self.rounds):
            guesses = map(self.example, text, tagger.tag(text), tagger.confidences(text))
            sure = [example for example in guesses if example.labelled_words]
            tagger = lesson.train({lesson.task: [*lesson.data[lesson.task], *sure]})
        return tagger

    def example(self, words: tuple[str, ...], labels: list[str], chances: list[float]) -> Example:
        """A word labelled _ is context, and adds nothing to the loss."""
        pairs = zip(labels, chances, strict=True)
        return Example.of(words, [label if p >= self.threshold else "_" for label, p in pairs])
