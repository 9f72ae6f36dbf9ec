"""How search results are loaded and applied to a plan."""

from pathlib import Path

import pytest

from harness.errors import UserError
from harness.study.load import load_study
from harness.study.planner import build_plan
from harness.tuning.tuned import SHIPPED_DIRECTORY, SearchResult, Tuned
from tests.support.helpers import build_test_plan
from tests.support.searches import FEW_SHOT, make_search_result, plan_test_searches


def test_tuned_jobs_are_those_of_a_study_with_these_settings(tmp_path):
    keys = FEW_SHOT | {"methods": "maml"}
    (search,) = plan_test_searches(tmp_path, **keys)
    result = make_search_result(search, inner_rate=0.03, inner_steps=2, learning_rate=0.02)
    (path := tmp_path / "tuned.yaml").write_text(Tuned(searches=[result]).to_yaml())
    tuned = Tuned.from_file(path).apply_to_plan(build_test_plan(tmp_path, **keys))
    settings = "{inner_rate: 0.03, inner_steps: 2, learning_rate: 0.02}"
    assert list(tuned.jobs) == list(build_test_plan(tmp_path, **keys, settings=settings).jobs)


def test_the_settings_of_a_users_classes_can_be_tuned(tmp_path):
    def plan_example_study(*overrides):
        return build_plan(
            load_study(str(SHIPPED_DIRECTORY.parent / "examples/study.yaml"), None, overrides)
        )

    results = [
        SearchResult(cells={"method": "Confident", "model": "WindowTagger"}, settings=settings)
        for settings in ({"threshold": "0.8", "reach": "1"}, {"threshold": "high"})
    ]
    tuned = Tuned(searches=results[:1]).apply_to_plan(plan_example_study())
    expected = plan_example_study("settings={threshold: 0.8, reach: 1}")
    assert {cell: planned.job.id for cell, planned in tuned.cells.items() if planned.tuned} == {
        cell: planned.job.id
        for cell, planned in expected.cells.items()
        if results[0].matches_cell(cell)
    }
    with pytest.raises(UserError, match="threshold of Confident"):
        Tuned(searches=results[1:]).apply_to_plan(plan_example_study())


def test_results_are_rejected_if_they_could_leak_or_match_no_cell(tmp_path):
    (search,) = plan_test_searches(tmp_path, corpora="sample-dutch")
    tuned = Tuned(searches=[make_search_result(search)])
    assert tuned.apply_to_plan(build_test_plan(tmp_path, corpora="sample-hindi", resample="true"))
    with pytest.raises(UserError, match="another split"):
        tuned.apply_to_plan(build_test_plan(tmp_path, corpora="sample-dutch", resample="true"))
    with pytest.raises(UserError, match="no search in the file covers"):
        tuned.apply_to_plan(build_test_plan(tmp_path, corpora="sample-dutch", sizes=11))
    dutch_result = SearchResult(cells={}, settings={}, source_languages=["Dutch"])
    with pytest.raises(UserError, match="as a source"):
        Tuned(searches=[dutch_result]).apply_to_plan(
            build_test_plan(tmp_path, corpora="sample-dutch")
        )


@pytest.mark.parametrize(
    "path", sorted(SHIPPED_DIRECTORY.glob("found/*.yaml")), ids=lambda path: path.stem
)
def test_shipped_results_load_by_name(path):
    assert Tuned.from_file(Path(path.stem)).searches
