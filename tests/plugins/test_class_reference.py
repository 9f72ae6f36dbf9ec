"""Jobs that carry the source of user-defined classes."""

import pickle
import shutil
import subprocess
import sys

from tests.support.encoders import write_encoder
from tests.support.helpers import build_test_plan, get_cell_jobs, run_job_in_process
from tests.support.plugins import REPOSITORY_ROOT, format_model_module, plan_single_job, write_files

RUN_PICKLED_JOBS = """
import pickle, sys
from tests.support.helpers import run_job_in_process
print(repr([run_job_in_process(job) for job in pickle.load(sys.stdin.buffer)]))
"""


def test_pickled_job_runs_in_a_process_without_its_source_or_encoder(examples_project):
    write_encoder(examples_project / "encoder")
    write_files(
        examples_project,
        {"mine.py": format_model_module(statement="from parts.sign import SIGN", suffix=" * SIGN")},
    )
    jobs = []
    for sign in ("1", "-1"):  # one worker runs both versions
        write_files(examples_project, {"parts/sign.py": f"SIGN = {sign}"})
        jobs.append(
            plan_single_job(examples_project, models="./mine.py:Mine", settings="{epochs: 1}")
        )
    settings = "epochs: 1, iterations: 1, inner_steps: 1, encoder: ./encoder"
    plan = build_test_plan(
        examples_project,
        sources="./source",
        models="[./window_model.py:WindowTagger, pretrained]",
        methods="[./confident.py:Confident, ./anil.py:ANIL]",
        settings=f"{{{settings}, threshold: 0.1}}",
    )
    jobs += get_cell_jobs(plan).values()
    jobs.append(
        plan_single_job(
            examples_project, models="pretrained", settings=f"{{{settings}, fine_tune: true}}"
        )
    )
    expected, pickled_jobs = [run_job_in_process(job) for job in jobs], pickle.dumps(jobs)
    assert len(jobs) == 7 and expected[0] != expected[1]

    shutil.rmtree(examples_project)
    command = [sys.executable, "-c", RUN_PICKLED_JOBS]
    result = subprocess.run(command, input=pickled_jobs, cwd=REPOSITORY_ROOT, capture_output=True)
    assert result.stdout.decode().strip() == repr(expected), result.stderr.decode()


def test_job_id_changes_with_the_collected_source_and_options(examples_project):
    files = {
        "mine.py": format_model_module("import near"),
        "near.py": "from far import deep",
        "unused.py": "",
    }
    write_files(
        examples_project, files | {"far/__init__.py": "from . import deep", "far/deep.py": ""}
    )

    def get_job_id(directory=examples_project, **keys):
        return plan_single_job(directory, models="./mine.py:Mine", **keys).id

    job_ids = [get_job_id(settings="{scale: 2}"), get_job_id()]
    assert job_ids[-1] == get_job_id(settings="{scale: 1.0}")
    assert job_ids[-1] == get_job_id(
        shutil.copytree(examples_project, examples_project.with_name("moved"))
    )
    for file in ("mine.py", "near.py", "far/__init__.py", "far/deep.py", "unused.py"):
        (examples_project / file).write_text(
            (examples_project / file).read_text() + "\nEDITED = True\n"
        )
        job_ids.append(get_job_id())
    assert len(set(job_ids)) == 6 and job_ids[-1] == job_ids[-2]
