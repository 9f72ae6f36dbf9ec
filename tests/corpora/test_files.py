import pytest

from harness.corpora.files import find_files, list_skipped_files
from harness.errors import UserError


def create_files(directory, *names):
    for name in names:
        (directory / name).touch()
    return directory


def test_find_files_assigns_splits_by_conventional_names(tmp_path):
    names = "x-ud-train-a.conllu", "x-ud-train-b.conllu.xz", "Valid.CONLLU", "latest_test.conllu"
    files = find_files(create_files(tmp_path, *names, "README.md", "._x.conllu"))
    assert {split: [p.name for p in paths] for split, paths in files.items()} == {
        "train": list(names[:2]),
        "dev": [names[2]],
        "test": [names[3]],
    }


@pytest.mark.parametrize(
    "names",
    [
        ["eng.train", "eng.testa", "eng.testb"],
        ["TRAIN.TXT", "Dev.txt.GZ", "test.txt", "labels.txt", "LICENSE.txt", "stats.xml"],
        ["x-ud-train.conllu", "x-ud-dev.conllu", "x-ud-test.conllu", "x-ud-test.txt"],
    ],
)
def test_find_files_ignores_non_data_files(tmp_path, names):
    files = find_files(create_files(tmp_path, *names))
    assert [files[split] for split in ("train", "dev", "test")] == [
        [tmp_path / name] for name in names[:3]
    ]
    assert not list_skipped_files(tmp_path)


def test_list_skipped_files_reports_a_file_without_a_split(tmp_path):
    (note,) = list_skipped_files(
        create_files(tmp_path, "train.conll", "dev.conll", "test.conll", "eval.conll")
    )
    assert "eval.conll: not read" in note


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["train.conllu", "train.conllu.xz"], "several train files"),
        (["x-ud-train-100.conllu", "x-ud-train-500.conllu"], "several train files"),
        (["x-ud-train-v1.conllu", "x-ud-train-v2.conllu"], "several train files"),
        (["train.conllu", "extra.conllu"], "cannot tell which split"),
        (["README.md"], "holds no"),
    ],
)
def test_find_files_rejects_an_ambiguous_directory(tmp_path, names, message):
    with pytest.raises(UserError, match=message):
        find_files(create_files(tmp_path, *names))


def test_find_files_reads_a_hugging_face_repository(tmp_path):
    names = [f"train-0000{i}-of-00002.parquet" for i in (0, 1)] + ["test-00000-of-00001.parquet"]
    (tmp_path / "data").mkdir()
    create_files(tmp_path / "data", *names)
    files = find_files(create_files(tmp_path, "README.md", "dataset_infos.json"))
    assert [path.name for paths in files.values() for path in paths] == names


def test_find_files_reads_json_only_without_other_data(tmp_path):
    create_files(tmp_path, "train.json", "test.json", "label.json")
    assert find_files(tmp_path)["test"] == [tmp_path / "test.json"]
    assert find_files(create_files(tmp_path, "test.csv")) == {"test": [tmp_path / "test.csv"]}
