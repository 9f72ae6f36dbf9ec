"""How `harness tune` merges search results into an existing `tuned.yaml`."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.cli.app import app
from harness.errors import UserError
from harness.jobs.cell import Cell
from harness.tuning.merging import find_complete_axes, save_search_result
from harness.tuning.tuned import SearchResult, Tuned
from tests.support.helpers import write_study

AXIS_VALUES = {"corpus": ["A", "B"], "method": ["mtl", "single"], "size": [10, 20], "seed": [1, 2]}
CELLS = [
    Cell(corpus, corpus, "upos", "model", method, size, seed)
    for corpus, method, size, seed in itertools.product(*AXIS_VALUES.values())
]
PATTERNS = st.fixed_dictionaries(
    {},
    optional={
        axis: st.lists(st.sampled_from(values), min_size=1, unique=True)
        for axis, values in AXIS_VALUES.items()
    },
)


def make_result(pattern, epochs, **fields):
    return SearchResult(cells=pattern, settings={"epochs": epochs}, trials=2, **fields)


def merge_result(path, result, cells=CELLS, overrides=()):
    searched_cells = list(filter(result.matches_cell, cells))
    save_search_result(path, result, searched_cells, find_complete_axes(overrides))


def get_epochs_by_cell(path):
    entries = sorted(Tuned.from_file(path).searches, key=lambda entry: -len(entry.cells))
    return {
        c: next((e.settings["epochs"] for e in entries if e.matches_cell(c)), None) for c in CELLS
    }


@settings(max_examples=50, deadline=None)
@given(st.lists(PATTERNS, min_size=1, max_size=4), PATTERNS)
def test_new_result_wins_only_for_its_cells(tmp_path_factory, old_patterns, new_pattern):
    path = tmp_path_factory.mktemp("merge") / "tuned.yaml"
    entries = [make_result(pattern, epochs) for epochs, pattern in enumerate(old_patterns, 1)]
    path.write_text(Tuned(searches=entries).to_yaml())
    before, result = get_epochs_by_cell(path), make_result(new_pattern, 9)
    merge_result(path, result)
    assert get_epochs_by_cell(path) == before | dict.fromkeys(filter(result.matches_cell, CELLS), 9)
    assert "#" not in path.read_text()
    entry_count = len(Tuned.from_file(path).searches)
    merge_result(path, result)
    assert len(Tuned.from_file(path).searches) == entry_count


def test_search_on_fewer_corpora_keeps_the_result_for_the_others(tmp_path):
    path, pattern = tmp_path / "tuned.yaml", {"method": ["mtl"]}
    merge_result(path, make_result(pattern, 1, test_sets={"A": "a", "B": "b"}))
    cells_of_a = [cell for cell in CELLS if cell.corpus == "A"]
    merge_result(path, make_result(pattern, 2, test_sets={"A": "a"}), cells_of_a)
    epochs = {c.corpus: n for c, n in get_epochs_by_cell(path).items() if c.method == "mtl"}
    assert epochs == {"A": 2, "B": 1}

    merge_result(path, make_result(pattern, 3, test_sets={"A": "a", "B": "b"}))
    assert [entry.settings for entry in Tuned.from_file(path).searches] == [{"epochs": 3}]


@pytest.mark.parametrize(
    ("axis", "value", "override"),
    [("corpus", "A", "corpora=[A]"), ("seed", 1, "seeds=1"), ("corpus", "A", "grids=[{}]")],
)
@pytest.mark.parametrize("origin", ["user", "release", "search"])
def test_narrowed_search_changes_only_its_own_cells(tmp_path, origin, axis, value, override):
    path, pattern = tmp_path / "tuned.yaml", {"method": ["mtl"]}
    old_result, overrides = make_result(pattern, 1, test_sets={"A": "a"}), [override]
    if origin == "user":
        path.write_text("searches:\n- {cells: {method: mtl}, settings: {epochs: 1}}\n")
    elif origin == "release":
        path.write_text(Tuned(searches=[old_result]).to_yaml())
    else:
        merge_result(path, old_result)
        overrides = []  # the entry's record also detects a study file that was narrowed
    cells = [cell for cell in CELLS if cell.method == "mtl" and getattr(cell, axis) == value]
    before = get_epochs_by_cell(path)
    for epochs in (2, 3):
        merge_result(path, make_result(pattern, epochs, test_sets={"A": "a"}), cells, overrides)
        assert get_epochs_by_cell(path) == before | dict.fromkeys(cells, epochs)
        assert len(Tuned.from_file(path).searches) == 2

    for epochs in (4, 5):
        merge_result(path, make_result(pattern, epochs, test_sets={"A": "a"}))
        (entry,) = Tuned.from_file(path).searches
        assert (entry.cells, entry.settings) == (pattern, {"epochs": epochs})


def test_first_search_applies_to_corpora_and_seeds_that_it_lacks(tmp_path):
    path, overrides = tmp_path / "tuned.yaml", ["corpora=[A]", "seeds=1"]
    for epochs in (1, 2):
        merge_result(path, make_result({"size": [10]}, epochs), CELLS[:1], overrides)
        assert {n for cell, n in get_epochs_by_cell(path).items() if cell.size == 10} == {epochs}
        assert len(Tuned.from_file(path).searches) == 1


@pytest.mark.parametrize(
    "patterns",
    [[{"corpus": ["B"]}], [{"corpus": ["B"], "size": [10], "seed": [1]}, {"seed": [2]}]],
)
def test_search_does_not_override_an_entry_for_unsearched_cells(tmp_path, patterns):
    path, cells = tmp_path / "tuned.yaml", CELLS[:1]
    entries = [make_result(pattern, epochs) for epochs, pattern in enumerate(patterns, 1)]
    path.write_text(Tuned(searches=[make_result({"corpus": ["A"]}, 5), *entries]).to_yaml())
    before = get_epochs_by_cell(path)
    merge_result(path, make_result({"method": ["mtl"], "size": [10]}, 9), cells)
    changed_cells = [cell for cell, n in get_epochs_by_cell(path).items() if n != before[cell]]
    assert {cell.corpus for cell in changed_cells} == {"A"}


def test_comments_and_layout_are_kept(tmp_path):
    header = "# header\nsearches:\n  # replaced\n"
    replaced = "  - cells: {size: 10}\n    settings: {epochs: 1}  # a guess\n"
    footer = "\n  # kept\n  - {cells: {size: 20}, settings: {dropout: 1e-1}}\nformat: 1  # end\n"
    (path := tmp_path / "tuned.yaml").write_text(header + replaced + footer)
    for epochs in (8, 9):
        merge_result(path, make_result({"size": [10]}, epochs))
    added = "  - cells: {size: 10}\n    settings: {epochs: 9}\n    trials: 2\n"
    added += "    searched:\n      corpus: [A, B]\n      seed: [1, 2]\n"
    commented = "".join(f"# {line}" for line in replaced.splitlines(keepends=True))
    assert path.read_text() == header + added + commented + footer


@pytest.mark.parametrize(
    "text",
    [
        "searches: [{cells: {size: 10}, settings: {epochs: 1}},  # note\n"
        "  {cells: {size: 20}, settings: {epochs: 1}}]",
        "searches:\n- {cells: {size: 10}, settings: &shared {epochs: 1}}\n"
        "- {cells: {size: 20}, settings: *shared}  # note",
        "searches:\n-\n  cells: {size: 10}  # note\n  settings: {epochs: 1}\n"
        "-\n  cells: {size: 20}\n  settings: {epochs: 1}",
    ],
)
def test_any_yaml_style_keeps_its_entries_and_comments(tmp_path, text):
    (path := tmp_path / "tuned.yaml").write_text(text)
    merge_result(path, make_result({"size": [10]}, 9))
    assert {cell.size: n for cell, n in get_epochs_by_cell(path).items()} == {10: 9, 20: 1}
    assert "# note" in path.read_text()


def test_invalid_file_is_refused_before_the_search(tmp_path):
    (path := tmp_path / "out/tuned.yaml").parent.mkdir()
    path.write_text("searches: [")
    study = write_study(tmp_path, corpora="sample-dutch")
    with pytest.raises(UserError, match=r"tuned\.yaml.*not valid YAML"):
        app(["tune", str(study), f"--out={path.parent}"], standalone_mode=False)
    assert path.read_text() == "searches: ["
    assert not path.with_name("mlflow.db").exists()
