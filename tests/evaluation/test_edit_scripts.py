import random
import unicodedata

import pytest

from harness.evaluation.edit_scripts import EDIT_SCRIPTS, ScriptIndex, build_script


def generate_pairs(count):
    rng = random.Random(1)
    words = ("".join(rng.choices('aabbAB İıßς"\\é', k=rng.randint(1, 5))) for _ in range(2 * count))
    return [(unicodedata.normalize("NFC", w), next(words)) for w in words]


def test_decoding_inverts_encoding():
    forms, lemmas = zip(*generate_pairs(2000), strict=True)
    classes = EDIT_SCRIPTS.encode_labels(forms, lemmas)
    assert EDIT_SCRIPTS.decode_classes(forms, classes) == list(lemmas)


@pytest.mark.parametrize(
    ("form", "lemma", "other_form", "expected"),
    [
        ("dogs", "dog", "Cats", "cat"),
        ("Londonban", "London", "Sopronban", "Sopron"),
        ("PARIS", "Paris", "ROME", "Rome"),
        ("gemacht", "machen", "gesagt", "sagen"),
        ("dogs", "dog", "mice", "mice"),  # the script does not apply
        ("dogs", "dog", "s", "s"),  # it would leave no stem
        ("is", "be", "this", "this"),  # it replaces only a whole form
    ],
)
def test_script_generalizes_or_falls_back_to_the_form(form, lemma, other_form, expected):
    classes = EDIT_SCRIPTS.encode_labels([form], [lemma])
    assert EDIT_SCRIPTS.decode_classes([other_form], classes) == [expected]


def test_index_finds_exactly_the_scripts_that_apply():
    pairs = generate_pairs(200)
    scripts = [build_script(*pair) for pair in pairs]
    index = ScriptIndex([script.serialize() for script in scripts])
    for form, _ in pairs:
        expected = [i for i, script in enumerate(scripts) if script.apply(form)]
        assert sorted(index.find_class_ids(form)) == expected != []
