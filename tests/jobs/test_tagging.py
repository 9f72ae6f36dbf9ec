"""The metrics of a `TaggingJob`."""

from dataclasses import replace

from harness.evaluation.metrics import Metric, SentenceCounts
from tests.support.helpers import build_test_plan, write_treebank


class ExactMatch(Metric):
    def count(self, gold, predicted):
        matches = [int(list(a) == list(b)) for a, b in zip(gold, predicted, strict=True)]
        return SentenceCounts(matches, [1] * len(matches))


def test_new_primary_metric_changes_the_job_id_and_is_stored_beside_accuracy(tmp_path):
    write_treebank(tmp_path / "bank")
    (job,) = build_test_plan(tmp_path).jobs.values()
    task = replace(job.task, primary_metric=ExactMatch("exact", "Exact", "Exact match (%)"))
    changed_job = replace(job, task=task)
    assert changed_job.id != job.id

    predictions = [list(example.labels) for example in job.gold]
    predictions[0][0] = "wrong"
    metrics = changed_job.serialize_output(predictions).metrics
    assert metrics["exact"] == changed_job.compute_score(predictions) == 90
    assert metrics["correct"] == metrics["words"] - 1
