"""The spelling of a corpus's `language`."""

from tests.support.helpers import build_test_plan, write_treebank

SAMPLES = ["english", "dutch", "hindi", "marathi"]


def plan_languages(directory, languages, **keys):
    entries = []
    for sample, language in zip(SAMPLES, languages, strict=True):
        write_treebank(directory / sample, sample)
        entries.append(f"{{path: {sample}, language: {language}}}")
    return build_test_plan(directory, corpora=f"[{', '.join(entries)}]", **keys)


def test_language_keeps_its_first_spelling_and_ignores_case(tmp_path):
    languages = ["isiZulu", "ISIZULU", "north sami", "NL"]
    plan = plan_languages(tmp_path, languages, methods="maml", tasks="upos")
    expected = ["isiZulu", "isiZulu", "North Sami", "Dutch"]
    assert [cell.language for cell in plan.cells] == expected
    assert next(iter(plan.cells.values())).job.initialization.cell.language == "North Sami, Dutch"


def test_language_case_changes_no_few_shot_split(tmp_path):
    keys = {"methods": "single", "few_shot": "true", "sizes": None, "seeds": "[1, 2, 3]"}
    languages = ["isiZulu", "Wolof", "chiShona", "Luganda"]
    as_typed = plan_languages(tmp_path, languages, **keys)
    title_case = plan_languages(tmp_path, map(str.title, languages), **keys)
    assert list(as_typed.jobs) == list(title_case.jobs)
