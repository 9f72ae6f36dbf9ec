"""The baseline that gives each word its most frequent training label."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, repeat
from typing import NamedTuple

from harness.evaluation.edit_scripts import EDIT_SCRIPTS
from harness.evaluation.encodings import LabelEncoding
from harness.evaluation.labels import NO_LABEL, LabelSequences

FLOOR_MODEL = "majority"


class MajorityTable(NamedTuple):
    labels: dict[str, str]  # by word
    default: str | None  # the label of any other word; `None` stands for the word itself

    @classmethod
    def from_labels(
        cls, sentences: LabelSequences, labels: LabelSequences, encoding: LabelEncoding
    ) -> MajorityTable:
        """Count the `labels` of the words of `sentences`. The earliest label wins a tie."""
        all_labels = list(chain.from_iterable(labels))
        pair_counts = Counter(zip(chain.from_iterable(sentences), all_labels, strict=True))
        ascending = reversed(pair_counts.most_common())
        by_word = {word: label for (word, label), _ in ascending if label != NO_LABEL}
        if encoding == EDIT_SCRIPTS:
            return cls(by_word, None)
        label_counts = Counter(all_labels)
        del label_counts[NO_LABEL]
        return cls(by_word, max(label_counts, key=label_counts.__getitem__, default=NO_LABEL))

    def tag_words(self, words: Sequence[str]) -> list[str]:
        defaults = words if self.default is None else repeat(self.default)
        return list(map(self.labels.get, words, defaults, strict=False))
