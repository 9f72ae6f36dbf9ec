"""The record of the data files that user-defined code opens."""

import subprocess
import sys
from pathlib import Path

from tests.support.helpers import build_test_plan, write_treebank
from tests.support.plugins import (
    CUSTOM_SPEC,
    ONE_EPOCH,
    format_method,
    format_model,
    hash_text,
    plan_single_job,
    run_job,
    write_source,
)


def test_files_that_a_library_opens_on_first_use_are_not_data_files():
    """In a new process, numba searches for its plugins while the example's `scores` is running."""
    study_path = Path(__file__).parents[2] / "examples/study.yaml"
    script = f"""
from harness.study.load import load_study
grid = load_study({str(study_path)!r}).grids[0]
print(grid.registry.resolve_model("WindowTagger", grid.settings).class_reference.opens_data_files)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_opened_files_are_reported_for_every_job_of_a_worker(project, monkeypatch):
    monkeypatch.chdir(project)
    for name in ("imported.txt", "cached.txt"):
        Path(name).write_text(name)
    source = format_method(
        "read_cached('cached.txt'), np.loadtxt('nouns.txt', dtype=str)",
        "try: open('optional.txt')",
        "except FileNotFoundError: pass",
        "Path(np.__file__).with_name('py.typed').read_bytes(), Path('custom.py').read_text()",
        "Path('/proc/self/status').read_text(), Path('/dev/null').read_text()",
        "Path('scratch.txt').write_text('x'), Path('scratch.txt').read_text()",
        "tagger = lesson.train(lesson.data)",
        "torch.save(torch.ones(1), 'best.pt'), torch.load('best.pt')",
        "return tagger",
    )
    preamble = "Path('imported.txt').read_text()\n"
    preamble += "read_cached = functools.cache(lambda name: Path(name).read_text())\n"
    write_source(project, preamble + source)
    job = plan_single_job(project, methods=CUSTOM_SPEC, settings=ONE_EPOCH)
    expected = {str(project / "optional.txt"): "", str(project / "nouns.txt"): hash_text("cat")}
    expected |= {str(project / name): hash_text(name) for name in ("imported.txt", "cached.txt")}
    assert run_job(job).data_files == run_job(job).data_files == expected
    assert run_job(plan_single_job(project, settings=ONE_EPOCH)).data_files == {}

    Path("cached.txt").write_text("edited")
    assert run_job(job).data_files == expected | {str(project / "cached.txt"): hash_text("edited")}


def test_job_id_of_a_model_that_opens_a_file_does_not_depend_on_planning_order(project):
    preamble = "read_cached = functools.cache(lambda name: name and Path(name).read_text())\n"
    write_source(project, preamble + format_model("lexicon=''", "read_cached(lexicon)"))
    path = project / "nouns.txt"
    variants = [f"a: {{lexicon: {path}}}", f"b: {{lexicon: {path}, epochs: 1}}", "c: {}"]
    plans = [
        build_test_plan(
            project, models=CUSTOM_SPEC, methods="single", variants=f"{{{', '.join(order)}}}"
        )
        for order in (variants, variants[::-1])
    ]
    assert plans[0].jobs.keys() == plans[1].jobs.keys()
    jobs = list(plans[0].jobs.values())
    assert ["Custom-data-files" in job.spec.parameters for job in jobs] == [True, True, False]
    assert run_job(jobs[1]).data_files == {str(path): hash_text("cat")}


def test_meta_training_job_reports_the_files_of_its_learner(project):
    write_treebank(project / "source", "dutch", train=12, dev=2, test=2)
    path = project / "nouns.txt"
    constructor = f"super().__init__(weights, meta), Path({str(path)!r}).read_text()"
    write_source(
        project, f"class Custom(Joint):\n  def __init__(self, weights, meta): {constructor}"
    )
    job = plan_single_job(
        project, methods=CUSTOM_SPEC, sources="./source", settings="{iterations: 1}"
    )
    assert run_job(job.initialization).data_files == {str(path): hash_text("cat")}
    assert "Custom-data-files" in job.initialization.spec.parameters
