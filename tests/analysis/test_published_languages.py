"""Matching the language of a published score to the study's."""

from harness.analysis.config import PublishedScore
from tests.support.records import build_record_grid, build_test_report


def test_published_scores_match_a_language_in_any_case():
    score = PublishedScore(
        source="S",
        task="deprel",
        model="m",
        method="mtl",
        size="100",
        ways=0,
        language="Isizulu",
        languages=1,
        baseline="",
        text="12.3",
        score=12.3,
        sd="",
        star=False,
    )
    report = build_test_report(
        build_record_grid(["isiZulu"], {"mtl": 0}), by_language=True, published=[score]
    )
    assert "12.3" in [entry.text for row in report.tables[0].rows for entry in row]
