"""Lemmas as edit scripts, so that one class covers all words that inflect alike."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence, Set
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import takewhile
from operator import eq
from typing import NamedTuple, override

from harness.evaluation.encodings import LabelEncoding
from harness.evaluation.labels import NO_LABEL

CACHE_SIZE = 2**17
# In order of preference, so that `Dogs` and `dogs` share a script.
CASINGS: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "keep": str,
    "capitalize": str.capitalize,
    "upper": str.upper,
}


class EditScript(NamedTuple):
    """Changes the case of a form, and then replaces the affixes around its non-empty stem.

    Without `has_stem` it replaces one whole form, which is `old_suffix`.
    """

    casing: str = "keep"
    old_prefix: str = ""
    new_prefix: str = ""
    old_suffix: str = ""
    new_suffix: str = ""
    has_stem: bool = True

    def serialize(self) -> str:
        """Return the name of the script's class, which saved taggers store."""
        return json.dumps(self, ensure_ascii=False)

    def apply(self, form: str) -> str | None:
        """Return the lemma of `form`, or `None` if it lacks the script's affixes."""
        cased = CASINGS[self.casing](form)
        stem_length = len(cased) - len(self.old_prefix) - len(self.old_suffix)
        has_affixes = cased.startswith(self.old_prefix) and cased.endswith(self.old_suffix)
        if not has_affixes or stem_length < 0 or bool(stem_length) != self.has_stem:
            return None
        stem = cased[len(self.old_prefix) :][:stem_length]
        return unicodedata.normalize("NFC", self.new_prefix + stem + self.new_suffix)


COPY_CLASS = EditScript().serialize()


class EditScriptEncoding(LabelEncoding):
    @override
    def complete_classes(self, classes: Set[str]) -> Set[str]:
        return classes | {COPY_CLASS}

    @override
    def encode_labels(self, words: Sequence[str], labels: Sequence[str]) -> Sequence[str]:
        return list(map(_encode_lemma, words, labels, strict=True))

    @override
    def decode_classes(self, words: Sequence[str], classes: Sequence[str]) -> Sequence[str]:
        """A script that does not apply to its word yields the word itself."""
        return list(map(_decode_lemma, words, classes, strict=True))


EDIT_SCRIPTS = EditScriptEncoding("edit scripts")


class ScriptIndex:
    """Finds the scripts that apply to a form by its suffixes, without trying each script."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._scripts: dict[tuple[str, str], list[tuple[int, EditScript]]] = defaultdict(list)
        for class_id, script in enumerate(map(_parse_script, classes)):
            self._scripts[script.casing, script.old_suffix].append((class_id, script))
        self._casings = {casing for casing, _ in self._scripts}

    def find_class_ids(self, form: str) -> list[int]:
        cased_forms = ((casing, CASINGS[casing](form)) for casing in self._casings)
        return [
            class_id
            for casing, cased in cased_forms
            for start in range(len(cased) + 1)
            for class_id, script in self._scripts.get((casing, cased[start:]), ())
            if script.apply(form)
        ]


def build_script(form: str, lemma: str) -> EditScript:
    """Return the script from `form` to `lemma` that keeps the longest stem."""
    cased_forms: dict[str, str] = {}
    for casing, change_case in CASINGS.items():
        cased_forms.setdefault(change_case(form), casing)
    stems = {cased: _find_stem(cased, lemma) for cased in cased_forms}
    cased = max(stems, key=lambda cased: stems[cased][2])
    form_start, lemma_start, length = stems[cased]
    return EditScript(
        casing=cased_forms[cased],
        old_prefix=cased[:form_start],
        new_prefix=lemma[:lemma_start],
        old_suffix=cased[form_start + length :],
        new_suffix=lemma[lemma_start + length :],
        has_stem=length > 0,
    )


def _find_stem(form: str, lemma: str) -> tuple[int, int, int]:
    """Return the start in `form`, the start in `lemma` and the length of their longest match."""
    prefix_length = sum(takewhile(bool, map(eq, form, lemma, strict=False)))
    if 2 * prefix_length >= min(len(form), len(lemma)):  # the usual case, and much faster
        return 0, 0, prefix_length
    if set(form).isdisjoint(lemma):
        return 0, 0, 0
    return SequenceMatcher(None, form, lemma, autojunk=False).find_longest_match()


@lru_cache(CACHE_SIZE)
def _parse_script(class_name: str) -> EditScript:
    return EditScript(*json.loads(class_name))


@lru_cache(CACHE_SIZE)
def _encode_lemma(form: str, lemma: str) -> str:
    return NO_LABEL if lemma == NO_LABEL else build_script(form, lemma).serialize()


@lru_cache(CACHE_SIZE)
def _decode_lemma(form: str, class_name: str) -> str:
    return _parse_script(class_name).apply(form) or form
