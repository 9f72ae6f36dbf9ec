import pytest

from harness.corpora.corpus import Corpus
from harness.corpora.files import find_files
from harness.corpora.sentences import Sentence
from harness.corpora.splits import build_splits
from tests.support.corpora import format_conllu_line, parse_conllu
from tests.support.helpers import edit_column


def make_sentences(prefix, count):
    return [Sentence((f"{prefix}{i}",), {}, "") for i in range(count)]


def get_split_words(corpus):
    return [[sentence.words for sentence in part] for part in corpus.splits[:3]]


@pytest.fixture
def corpus(tmp_path):
    """Provide 120 sentences, of which 60 are distinct."""
    forms = [f"w{i}" for count in (60, 40, 20) for i in range(count)]
    parse_conllu(tmp_path, "".join(format_conllu_line(1, form) + "\n" for form in forms))
    return Corpus(find_files(tmp_path))


@pytest.mark.parametrize(
    ("split_names", "resplit", "sizes", "tested_split"),
    [
        (["train", "dev", "test"], False, (100, 100, 100), "test"),
        (["train", "test"], False, (90, 10, 100), "test"),
        (["dev", "test"], False, (90, 10, 100), "test"),
        (["train", "dev"], False, (90, 10, 100), "dev"),
        (["test"], False, (80, 10, 10), None),
        (["train", "test"], True, (160, 20, 20), None),
    ],
)
def test_build_splits_creates_missing_splits(split_names, resplit, sizes, tested_split):
    files = {split: make_sentences(split, 100) for split in split_names}
    train, dev, test, _ = build_splits(files, resplit)
    assert (len(train), len(dev), len(test)) == sizes
    assert len({s.words for s in train + dev + test}) == sum(sizes)
    assert not tested_split or test == files[tested_split]


def test_build_splits_keeps_duplicates_in_one_split():
    parts = build_splits(
        {"train": make_sentences("a", 60) + make_sentences("a", 40) + make_sentences("a", 20)}
    )[:3]
    assert [len(part) for part in parts] == [96, 12, 12]
    assert sum(len({s.words for s in part}) for part in parts) == 60


def test_select_fold_tests_on_every_sentence_once(corpus):
    folds = [get_split_words(corpus.select_fold(index, 5)) for index in range(5)]
    assert sorted(w for *_, test in folds for w in test) == sorted(
        sentence.words for sentence in corpus.sentences
    )
    for parts in folds:
        assert [len(part) for part in parts] == [86, 10, 24]
        assert sum(len(set(part)) for part in parts) == 60
    assert corpus.select_fold(3, 5).splits.description == "5-fold cross-validation"


def test_resample_splits_depends_only_on_the_seed(corpus):
    before = corpus.test_source_id, corpus.test_text
    one, two = corpus.resample_splits(1), corpus.resample_splits(2)
    assert (
        get_split_words(one) == get_split_words(corpus.resample_splits(1)) != get_split_words(two)
    )
    assert [len(part) for part in get_split_words(two)] == [96, 12, 12]
    assert sum(len(set(part)) for part in get_split_words(two)) == 60
    assert [example.words for example in two.test_text] == get_split_words(two)[2]
    assert len({before[0], one.test_source_id, two.test_source_id}) == 3
    assert before == (corpus.test_source_id, corpus.test_text)


def test_splits_do_not_depend_on_labels(corpus, tmp_path):
    edit_column(tmp_path / "file.conllu", 3, lambda tags: [f"T{i}" for i in range(len(tags))])
    edited = Corpus(find_files(tmp_path))
    assert get_split_words(edited.resample_splits(1)) == get_split_words(corpus.resample_splits(1))
    assert get_split_words(edited.select_fold(1, 3)) == get_split_words(corpus.select_fold(1, 3))
