"""`pip install` in a fresh environment. These tests download the dependencies from the index."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
PACKAGED_PATHS = "harness", "tasks", "tuning", "pyproject.toml", "README.md", "LICENSE"
# torch and its CUDA libraries are 5 of 7 GB and take minutes to unpack, so they are linked.
LINKED_PATTERNS = "torch", "torch-*", "torchgen", "functorch", "triton*", "nvidia*", "cuda*"


def run_command(*command, cwd, status=0, **options):
    result = subprocess.run(
        command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert result.returncode == status, result.stdout
    return result.stdout


def create_repository(directory):
    """Commit a copy of the working tree, so that a git URL includes uncommitted changes."""
    directory.mkdir()
    for name in PACKAGED_PATHS:
        if (path := CHECKOUT / name).is_dir():
            shutil.copytree(path, directory / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(path, directory)
    identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
    for arguments in ["init"], ["add", "."], ["commit", "--message=copy"]:
        run_command("git", *identity, *arguments, cwd=directory)
    return directory


@pytest.fixture
def environment(tmp_path):
    """Provide the variables of a new virtual environment whose PATH has git and no compiler."""
    run_command(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    (tmp_path / "venv/bin/git").symlink_to(shutil.which("git"))
    (linked_directory := tmp_path / "linked").mkdir()  # outside it, so pip changes nothing there
    for pattern in LINKED_PATTERNS:
        for path in Path(sysconfig.get_path("purelib")).glob(pattern):
            (linked_directory / path.name).symlink_to(path)
    yield os.environ | {
        "PATH": str(tmp_path / "venv/bin"),
        "PYTHONPATH": str(linked_directory),
        "PYTHONDONTWRITEBYTECODE": "",  # after `--no-compile`, each process would compile Ray anew
    }
    shutil.rmtree(tmp_path / "venv")


def test_wheel_and_git_url_install_without_a_compiler_and_run_the_demo(tmp_path, environment):
    """The second install reuses the dependencies of the first, and must have the same files."""
    repository = create_repository(tmp_path / "repository")
    run_command(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd=repository)
    (wheel,) = repository.glob("dist/*.whl")

    def run_installed(*command, status=0):
        return run_command(*command, cwd=tmp_path, status=status, env=environment)

    def read_package():
        (package,) = tmp_path.glob("venv/lib/*/site-packages/harness")
        paths = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
        return {path: path.read_bytes() for path in paths if path.is_file()}

    run_installed("pip", "install", "--no-compile", wheel)
    output = run_installed("harness", "run-grid")
    assert "40 cells, 0 cached" in output
    assert "Tables of 40 finished cells" in output

    study = "--set=methods=[mtl, mtl-vectors]", "--out=vectors"
    assert "-m harness.install_gensim" in run_installed("harness", "run-grid", *study, status=2)
    assert not (tmp_path / "vectors/mlflow.db").exists()

    expected_files = read_package()
    run_installed("pip", "uninstall", "--yes", "harness")
    run_installed("pip", "install", "--no-compile", f"git+{repository.as_uri()}")
    assert read_package() == expected_files
    assert "40 cells, 40 cached" in run_installed("harness", "run-grid")
