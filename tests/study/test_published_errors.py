import pytest

from harness.errors import UserError
from tests.support.helpers import build_test_plan, write_treebank


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("languages: 2, rows: {scores: {mtl: high}}", "expected a score such as"),
        ("rows: {scores: {mtl: 1}}", "number of `languages`"),
        ("languages: 2, baseline: a, rows: {scores: {mtl: 1}}", "score for the baseline 'a'"),
        ("languages: 2, rows: {sise: 1, scores: {mtl: 1}}", "did you mean 'size'"),
    ],
)
def test_invalid_published_scores_are_explained(tmp_path, keys, message):
    write_treebank(tmp_path / "bank")
    with pytest.raises(UserError, match=message):
        build_test_plan(tmp_path, published=f"{{source: S, task: deprel, {keys}}}")
