"""Options of type `Path`, whose content a job hashes and carries."""

import pickle
import shutil
from pathlib import Path

import pytest

from harness import load_tagger
from harness.errors import UserError
from harness.study.load import load_study
from harness.study.planner import build_plan
from harness.tuning.spaces import load_spaces
from harness.tuning.tuned import Tuned
from tests.support.helpers import build_test_plan, get_cell_jobs, write_study
from tests.support.plugins import (
    CUSTOM_SPEC,
    ONE_EPOCH,
    format_method,
    format_model,
    plan_single_job,
    run_job,
    write_source,
)


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("lexicon: Path = Path('absent')", "nouns.txt"),
        ("lexicon: Path | None = None", "nouns.txt"),
        ("lexicon: list[Path] = []", "[nouns.txt]"),
        ("lexicon: dict[str, Path] = {}", "{nouns: nouns.txt}"),
        ("lexicon=Path('nouns.txt')", None),
        ("lexicon: Path = Path(__file__).parent / 'nouns.txt'", None),
    ],
)
def test_path_setting_is_hashed_by_content_and_sent_with_the_job(project, capsys, setting, value):
    source = format_method(
        "path = self.lexicon",
        "path = path['nouns'] if isinstance(path, dict) else path",
        "path = path[0] if isinstance(path, list) else path",
        "print(path.name, path.read_text())",
        "return lesson.train(lesson.data)",
        setting=setting,
    )
    write_source(project, source)
    keys = {
        "methods": CUSTOM_SPEC,
        "settings": f"{{epochs: 1, lexicon: {value}}}" if value else ONE_EPOCH,
    }
    original = plan_single_job(project, **keys)
    moved = project.rename(project.with_name("moved"))
    assert plan_single_job(moved, **keys).id == original.id
    (moved / "nouns.txt").write_text("dog")
    edited = plan_single_job(moved, **keys)
    assert edited.id != original.id

    shutil.rmtree(moved)
    assert run_job(original).data_files == run_job(edited).data_files == {}
    assert capsys.readouterr().out == "nouns.txt cat\nnouns.txt dog\n"


def test_path_setting_is_relative_to_the_file_that_sets_it(project):
    write_source(project, format_method("pass", setting="lexicon: Path | None = None"))
    write_study(project, "base", methods=CUSTOM_SPEC, settings="{lexicon: nouns.txt}")
    for directory in (project / "child", project / "tuning", Path()):
        directory.mkdir(exist_ok=True)
        (directory / "nouns.txt").write_text(directory.name)
    study = project / "child/study.yaml"
    study.write_text("extends: ../base.yaml\nvariants: {base: {}, child: {lexicon: nouns.txt}}")
    tuned = project / "tuning/tuned.yaml"
    tuned.write_text("searches: [{cells: {task: deprel}, settings: {lexicon: nouns.txt}}]")

    def read_lexicons(plan):
        return [
            job.spec.method.create_instance().lexicon.read_text()
            for job in get_cell_jobs(plan).values()
        ]

    plan = build_plan(load_study(str(study)))
    assert read_lexicons(plan) == ["cat", "child"]
    assert read_lexicons(Tuned.from_file(tuned).apply_to_plan(plan)) == ["tuning", "tuning"]
    assert "lexicon: nouns.txt" in Tuned.from_file(tuned).to_yaml()
    overridden = load_study(str(study), overrides=["settings.lexicon=nouns.txt"])
    assert read_lexicons(build_plan(overridden)) == ["", "child"]
    with pytest.raises(UserError, match=r"lexicon of Custom: .*verbs\.txt does not exist"):
        load_study(str(study), overrides=["settings.lexicon=verbs.txt"])


def test_path_setting_can_be_a_directory_whose_copy_is_removed(project, capsys):
    lines = "print(self.root, (self.root / 'en/nouns.txt').read_text())"
    write_source(
        project, format_method(lines, "return lesson.train(lesson.data)", setting="root=Path()")
    )
    (project / "lists/en").mkdir(parents=True)
    (project / "lists/en/nouns.txt").write_text("cat")
    job = plan_single_job(project, methods=CUSTOM_SPEC, settings="{epochs: 1, root: lists}")
    (project / "lists/verbs.txt").write_text("")
    assert (
        plan_single_job(project, methods=CUSTOM_SPEC, settings="{epochs: 1, root: lists}").id
        != job.id
    )
    shutil.rmtree(project / "lists")
    run_job(job)
    copy, content = capsys.readouterr().out.split()
    assert (Path(copy).name, content, Path(copy).exists()) == ("lists", "cat", False)


def test_saved_tagger_contains_the_file_of_a_path_setting(project):
    constructor = "self.lexicon = lexicon and (lexicon.name, lexicon.read_text())"
    write_source(project, format_model("lexicon: Path | None = None", constructor))
    settings = "{epochs: 1, lexicon: nouns.txt}"
    job = plan_single_job(project, models=CUSTOM_SPEC, settings=settings, keep_taggers=True)
    for name, content in run_job(job).tagger_files.items():
        assert str(project).encode() not in content
        Path(name).write_bytes(content)
    shutil.rmtree(project)
    assert load_tagger(".", trust_code=True).network.lexicon == ("nouns.txt", "cat")


def test_search_space_contains_the_files_that_it_lists(project):
    write_source(project, format_method("pass", setting="lexicon: Path | None = None"))
    (path := project / "space.yaml").write_text(
        "trials: null\nspaces: {Custom: {lexicon: [nouns.txt, null]}}"
    )
    plan = build_test_plan(project, methods=CUSTOM_SPEC)
    ((cell, job),) = get_cell_jobs(plan).items()
    space = pickle.loads(pickle.dumps(load_spaces(path, plan.study).get_space(cell, job)))
    (project / "nouns.txt").write_text("dog")
    assert repr(load_spaces(path, plan.study).get_space(cell, job)) != repr(space)  # the search id
    shutil.rmtree(project)
    file, null = (
        job.apply_settings({"lexicon": c}).spec.method.create_instance() for c in space["lexicon"]
    )
    assert (file.lexicon.read_text(), null.lexicon) == ("cat", None)
