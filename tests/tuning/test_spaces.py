from pathlib import Path

import pytest

from harness.errors import UserError
from harness.plugins.input_files import InputFile
from harness.study.load import load_study
from harness.tuning.searches import plan_searches
from harness.tuning.spaces import Range, load_spaces, round_point, serialize_space
from tests.support.helpers import write_study


def load_test_spaces(directory, text):
    (directory / "space.yaml").write_text(text)
    study = load_study(str(write_study(directory, corpora="sample-dutch")))
    plan_searches(study, spaces := load_spaces(directory / "space.yaml", study))
    return spaces


def test_a_users_spaces_override_the_shipped_ones(tmp_path):
    spaces = load_test_spaces(
        tmp_path, "spaces: {mtl: {epochs: {low: 2, high: 9}, dropout: [0, 1e-1]}}"
    )
    assert spaces.spaces["mtl"] == {"epochs": Range(2, 9), "dropout": [0, 0.1]}
    assert "supervised" in spaces.spaces


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("spaces: {mtll: {dropout: [0.1]}}", "did you mean 'mtl'"),
        ("spaces: {mtl: {learningrate: [0.1]}}", "did you mean 'learning_rate'"),
        ("spaces: {mtl: {dropout: [2]}}", "dropout should be less than 1"),
        ("spaces: {mtl: {dropout: {low: 0, high: 0.5}}}", "0 < low < high"),
        ("spaces: {mtl: {dropout: {min: 0.1}}}", "a list of choices, or a range"),
        ("spaces: {mtl: {dropout: []}}", "a list of choices, or a range"),
        ("spaces: {mtl: {reptile_step: [0.1]}}", "unknown setting 'reptile_step'"),
        ("trials: 0", "trials"),
    ],
)
def test_invalid_space_raises_a_specific_error(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        load_test_spaces(tmp_path, text)


def test_round_point_rounds_only_range_values_and_keeps_them_in_range():
    space = {"a": [0.03125], "b": Range(0.1, 0.9999), "c": Range(0.001, 1)}
    point = {"a": 0.03125, "b": 0.99987, "c": 0.012345}
    assert round_point(point, space) == {"a": 0.03125, "b": 0.9999, "c": 0.0123}


def test_serialized_space_has_the_text_of_stored_search_ids():
    file = InputFile.from_contents(Path("/data/words.txt"), {"words.txt": b"the"})
    space = {
        "learning_rate": Range(1e-05, 0.1),
        "epochs": Range(2, 9),
        "choice": [0, 0.5, True, None, "it's", [1, 2], {"key": [file]}],
    }
    assert serialize_space(space) == (
        "{'learning_rate': Range(low=1e-05, high=0.1), 'epochs': Range(low=2, high=9),"
        f" 'choice': [0, 0.5, True, None, \"it's\", [1, 2],"
        f" {{'key': [/data/words.txt {file.digest}]}}]}}"
    )
