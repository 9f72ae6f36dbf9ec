from harness.execution.in_process import run_jobs_in_process
from tests.support.helpers import build_test_plan, get_cell_jobs, run_job_in_process


def test_in_process_executor_runs_each_job_once_after_its_dependencies(tmp_path):
    keys = {"corpora": "sample-dutch", "methods": "aux-st", "settings": "{epochs: 1}"}
    plan, started_jobs = build_test_plan(tmp_path, **keys), []
    (job,) = get_cell_jobs(plan).values()
    results = run_jobs_in_process(plan.jobs.values(), "cpu", started_jobs.append)
    assert [started.id for started in started_jobs] == [job.silver_tagger.id, job.id]
    assert results[job.id].output == run_job_in_process(job)
