"""The modules that are collected with a user-defined class."""

import shutil
import sys

import pytest

from harness.errors import UserError
from harness.plugins.source_collection import collect_class
from harness.study.load import build_study
from harness.study.planner import build_plan
from tests.support.helpers import run_job_in_process
from tests.support.plugins import (
    EMPTY_TRAIN,
    METHOD_HEADER,
    REPOSITORY_ROOT,
    format_model_module,
    plan_single_job,
    write_files,
)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(REPOSITORY_ROOT / "examples", tmp_path, dirs_exist_ok=True))
    return tmp_path


def plan_sample_study(**keys):
    grid = {"corpora": "sample-english", "tasks": "upos", "sizes": 5, "seeds": 1}
    return build_plan(build_study(grid | keys, "study", None))


def test_collect_class_includes_the_imported_modules_of_an_installed_package(
    examples_project, monkeypatch
):
    files = {
        "lab/__init__.py": "",
        "lab/nets.py": format_model_module("import lab.sizes, shared, json"),
    }
    write_files(
        examples_project / "path", files | {"lab/sizes.py": "", "lab/other.py": "", "shared.py": ""}
    )
    monkeypatch.syspath_prepend(examples_project / "path")
    job = plan_single_job(examples_project, models="lab.nets:Mine", settings="{epochs: 1}")
    assert set(job.spec.model.class_reference.sources) == {*files, "lab/sizes.py", "shared.py"}
    assert "lab" not in sys.modules and len(run_job_in_process(job)) == 3
    assert list(collect_class("torchcrf:CRF").sources) == ["torchcrf/__init__.py"]


@pytest.mark.parametrize(
    "change",
    [
        "import sys; sys.path.insert(0, {!r})",
        "import sys as system; system.path[:0] = [{!r}]",
        "import sys; sys.path += [{!r}]",
        "from sys import path; path.append({!r})",
        "import site; site.addsitedir({!r})",
    ],
)
def test_collect_class_rejects_changes_to_sys_path(working_directory, change):
    (working_directory / "lib").mkdir()
    (working_directory / "lib/far_helper.py").write_text("")
    statement = change.format(str(working_directory / "lib"))
    source = f"{statement}\nimport far_helper\n{METHOD_HEADER}{EMPTY_TRAIN}"
    (working_directory / "mine.py").write_text(source)
    with pytest.raises(UserError, match=r"mine\.py, line 1: .* PYTHONPATH"):
        plan_sample_study(methods="./mine.py:Mine")
    assert str(working_directory / "lib") not in sys.path
