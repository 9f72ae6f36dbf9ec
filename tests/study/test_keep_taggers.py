"""The effect of the study key `keep_taggers` on a plan."""

from tests.support.helpers import build_test_plan, get_cell_jobs, run_job_in_process, write_treebank


def test_keep_taggers_changes_only_the_cell_job_ids_and_no_predictions(tmp_path):
    write_treebank(tmp_path / "bank", train=20, dev=3, test=5)
    keys = {"methods": "aux-st", "settings": "{epochs: 1}"}
    before, after = (build_test_plan(tmp_path, **keys, keep_taggers=keep) for keep in (False, True))
    (old_job,), (new_job,) = get_cell_jobs(before).values(), get_cell_jobs(after).values()
    assert after.jobs.keys() - before.jobs.keys() == {new_job.id}
    assert run_job_in_process(old_job) == run_job_in_process(new_job)
