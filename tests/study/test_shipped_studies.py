"""The studies that ship with the package."""

import pytest

from harness.datasets.catalogue import get_catalogue, get_languages, list_shipped_studies
from harness.study.load import load_study
from harness.study.planner import build_plan


@pytest.mark.parametrize("name", list_shipped_studies())
def test_shipped_study_is_valid(name):
    assert load_study(name).name == name


@pytest.mark.parametrize("name", ["quick", "quick-meta"])
def test_demonstration_study_skips_no_cell(name):
    plan = build_plan(load_study(name))
    assert {cell.language for cell in plan.cells} <= {"English", "Dutch", "Hindi", "Marathi"}
    assert plan.cells
    assert not plan.skipped


def test_transductive_study_has_the_corpora_of_the_paper():
    deprel, semtag, upos = load_study("transductive").grids
    treebanks = [entry.spec for entry in deprel.corpora]
    assert treebanks == [entry.spec for entry in upos.corpora]
    assert (len(treebanks), len({spec.language for spec in treebanks})) == (56, 41)
    for spec in (entry.spec for entry in semtag.corpora):
        assert spec.auxiliary in treebanks
        assert spec.auxiliary.language == spec.language
    assert all(entry["language"] in get_languages() for entry in get_catalogue().values())
