"""How labels map to the output classes of a network."""

from collections.abc import Sequence, Set
from dataclasses import dataclass


@dataclass(frozen=True)
class LabelEncoding:
    """Each label is one class. A subclass derives classes from words, or constrains them."""

    name: str  # stored in job ids and saved taggers

    def complete_classes(self, classes: Set[str]) -> Set[str]:
        """Add to the `classes` of the training data one that is valid for every word."""
        return classes

    def encode_labels(self, words: Sequence[str], labels: Sequence[str]) -> Sequence[str]:
        """Return the class of each of `labels`. `NO_LABEL` is preserved."""
        return labels

    def decode_classes(self, words: Sequence[str], classes: Sequence[str]) -> Sequence[str]:
        """Invert `encode_labels`."""
        return classes


PLAIN = LabelEncoding("plain")
