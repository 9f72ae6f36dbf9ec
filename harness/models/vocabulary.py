"""The mappings from words, characters and labels to ids."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from harness.corpora.sentences import Examples, Words
from harness.evaluation.arcs import ARCS, join_arcs, parse_heads
from harness.evaluation.encodings import PLAIN, LabelEncoding
from harness.evaluation.labels import NO_LABEL
from harness.evaluation.tasks import ENCODINGS, get_task
from harness.kernels import Ints
from harness.models.ragged import Ragged

UNKNOWN, WORD_START, WORD_END = range(3)
IGNORED = -100  # the id of a missing label, which torch's losses skip


class Vocabulary:
    """The words, characters and labels of `data`, with ids in sorted order.

    `inherited` is the result of an earlier vocabulary's `to_names`. Its entries keep their ids.
    `encodings` overrides the label encoding that the name of a task in `data` implies.
    """

    def __init__(
        self,
        data: Mapping[str, Examples],
        extra_words: Iterable[str] = (),
        inherited: Mapping[str, list[str]] | None = None,
        encodings: Mapping[str, LabelEncoding] | None = None,
    ) -> None:
        inherited_names = inherited or {}

        def extend_inherited(key: str, names: Iterable[str]) -> list[str]:
            return list(dict.fromkeys([*inherited_names.get(key, ()), *sorted(names)]))

        sentences: Counter[Words] = Counter()
        for examples in data.values():  # a sentence that occurs in two tasks counts once
            sentences |= Counter(example.words for example in examples)
        counts = Counter(word for words in sentences.elements() for word in words)

        words = extend_inherited("words", {*counts, *extra_words})
        self.words = {word: i for i, word in enumerate(words, UNKNOWN + 1)}
        self.word_counts = np.array([0, *(counts[word] for word in words)])  # by id
        alphabet = extend_inherited("characters", set("".join(counts)))
        self.characters = {character: i for i, character in enumerate(alphabet, WORD_END + 1)}
        self.character_ids = WORD_END + 1 + len(alphabet)  # the number of ids
        self.labels: dict[str, list[str]] = {}  # the output classes, by task
        self.encodings: dict[str, LabelEncoding] = {}  # by task
        for i, task in enumerate(dict.fromkeys([*inherited_names.get("tasks", ()), *data])):
            if task in data:
                encoding = (encodings or {}).get(task) or get_task(task).encoding
            else:
                encoding = ENCODINGS[inherited_names.get(f"encoding.{i}", [PLAIN.name])[0]]
            classes = (encoding.encode_labels(e.words, e.labels) for e in data.get(task, ()))
            labels = encoding.complete_classes(set[str]().union(*classes) - {NO_LABEL})
            self.labels[task] = extend_inherited(f"labels.{i}", labels if task in data else ())
            self.encodings[task] = encoding

    def to_names(self) -> dict[str, list[str]]:
        """Return the form that checkpoints and saved taggers store."""
        return {
            "words": list(self.words),
            "characters": list(self.characters),
            "tasks": list(self.labels),
            **{f"labels.{i}": labels for i, labels in enumerate(self.labels.values())},
            **{
                f"encoding.{i}": [encoding.name]
                for i, encoding in enumerate(self.encodings.values())
                if encoding != PLAIN
            },
        }

    def encode_spellings(self, words: Collection[str]) -> Ragged:
        """Return the character ids of each word, between WORD_START and WORD_END."""
        text, lengths = "".join(words), np.fromiter(map(len, words), np.int64)
        offsets = np.concatenate(([0], np.cumsum(lengths + 2)))
        spellings = Ragged(np.zeros(offsets[-1], np.int64), offsets)
        spellings.values[spellings.first_positions] = WORD_START
        spellings.values[spellings.last_positions] = WORD_END
        code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        spellings.values[spellings.values == 0] = self._character_table.take(
            code_points, mode="clip"
        )
        return spellings

    @cached_property
    def _character_table(self) -> NDArray[np.int32]:
        """The id of each code point. The last entry stands for all higher ones."""
        code_points = list(map(ord, self.characters))
        table = np.full(max(code_points, default=0) + 2, UNKNOWN, np.int32)
        table[code_points] = list(self.characters.values())
        return table

    def encode_labels(self, task: str, examples: Examples) -> Ragged:
        """Return each word's class id. That of an arc is `HEAD * class count + class id`."""
        ids = {label: i for i, label in enumerate(self.labels[task])} | {NO_LABEL: IGNORED}
        classes = (self.encodings[task].encode_labels(e.words, e.labels) for e in examples)
        label_ids = Ragged.from_sequences([[ids[name] for name in names] for names in classes])
        if self.encodings[task] == ARCS:
            heads = Ragged.from_sequences([parse_heads(example.labels) for example in examples])
            label_ids.values[:] += heads.values * len(self.labels[task])
        return label_ids

    def decode_labels(self, task: str, words: Sequence[str], label_ids: Ints) -> Sequence[str]:
        """Invert `encode_labels` for the concatenated `words` of any number of sentences."""
        heads, class_ids = np.divmod(label_ids, len(self.labels[task]))
        classes = list(map(self.labels[task].__getitem__, class_ids.tolist()))
        labels = self.encodings[task].decode_classes(words, classes)
        if self.encodings[task] == ARCS:
            return join_arcs(list(map(str, heads.tolist())), labels)
        return labels


def get_ids(token_to_id: Mapping[str, int], tokens: Collection[str]) -> Ints:
    """Return the id of each of `tokens`, or UNKNOWN if `token_to_id` lacks it."""
    return np.fromiter(map(token_to_id.get, tokens, repeat(UNKNOWN)), np.int64, len(tokens))
