import numpy as np
import pytest
from scipy import stats

from benchmarks.significance import Scenario, estimate_rates
from harness.analysis.significance import (
    VarianceEstimate,
    apply_holm_correction,
    compare_on_resampled_splits,
    compare_on_test_set,
    run_corpora_t_test,
    run_sign_flip_test,
)


@pytest.mark.parametrize("language_count", [2, 4, 6, 9, 12])
def test_sign_flip_equals_scipy(language_count):
    differences = np.random.default_rng(language_count).normal(0.5, size=language_count).round(1)
    expected = stats.permutation_test(
        (differences,), np.mean, permutation_type="samples", n_resamples=np.inf
    )
    assert run_sign_flip_test(differences).p == pytest.approx(expected.pvalue)
    assert run_sign_flip_test(-differences).p == run_sign_flip_test(differences).p
    assert run_sign_flip_test(differences).smallest_p == 2 / 2**language_count


def test_sampled_sign_flip_is_close_to_scipy():
    differences = np.random.default_rng(0).normal(0.3, size=41)
    expected = stats.permutation_test(
        (differences,), np.mean, permutation_type="samples", n_resamples=50_000, rng=0
    )
    assert run_sign_flip_test(differences).p == pytest.approx(expected.pvalue, abs=0.005)


@pytest.mark.parametrize("language_count", [6, 10, 30])
def test_sign_flip_interval_contains_the_shifts_that_the_test_accepts(language_count):
    differences = np.random.default_rng(1).normal(size=language_count)
    result = run_sign_flip_test(differences)
    for bound, offset in ((result.ci_low, -1e-6), (result.ci_high, 1e-6)):
        assert run_sign_flip_test(differences - (bound + offset)).p <= 0.05
        assert run_sign_flip_test(differences - (bound - offset)).p > 0.05


def compare_gains(gains, words):
    """Compare a baseline with a method that has `gains` [seeds, sentences] more correct words."""
    words = np.broadcast_to(words, gains.shape)
    return compare_on_test_set(
        np.stack([words / 2 + gains, words], 1), np.stack([words / 2, words], 1)
    )


def compute_margin(table_count):
    return 2.5 * np.sqrt(0.05 * 0.95 / table_count)


@pytest.mark.parametrize(
    ("scenario", "table_count"),
    [
        (Scenario(1, "corpora"), 600),
        (Scenario(1, "corpora", seed_count=2), 600),
        (Scenario(1, "corpora", seed_sd=0), 600),
        (Scenario(4, "corpora"), 300),
        (Scenario(4, "corpora", seed_count=1), 300),
        (Scenario(4, "corpora", group_field="language"), 200),
        (Scenario(4, "corpora", initialization_sd=2), 200),
        (Scenario(8, "languages", initialization_sd=2), 150),
        (Scenario(41, "corpora"), 60),
        (Scenario(41, "languages"), 150),
    ],
    ids=str,
)
def test_null_tables_are_rarely_starred_and_intervals_cover(scenario, table_count):
    rates = estimate_rates(scenario, 0, table_count)
    assert rates.starred_tables <= 0.05 + compute_margin(table_count)
    assert rates.coverage >= 0.95 - compute_margin(2 * table_count)  # 3 correlated rows per table


@pytest.mark.parametrize("language_count", [1, 4])
def test_too_few_languages_never_support_a_claim_about_languages(language_count):
    assert estimate_rates(Scenario(language_count, "languages"), 20, 10).starred_tables == 0


@pytest.mark.parametrize(
    ("scenario", "effect"),
    [(Scenario(1, "corpora"), 15), (Scenario(4, "corpora"), 6), (Scenario(41, "languages"), 2.5)],
    ids=str,
)
def test_real_effects_are_found_and_covered(scenario, effect):
    rates = estimate_rates(scenario, effect, 40)
    assert rates.starred_entries > 0.8
    assert rates.coverage > 0.88


def test_simulation_detects_a_test_that_ignores_seeds(monkeypatch):
    def compare_without_seed_variance(method_counts, baseline_counts):
        return compare_on_test_set(method_counts, baseline_counts)._replace(
            repeat_variance=VarianceEstimate(0, 1)
        )

    monkeypatch.setattr(
        "harness.analysis.summary.compare_on_test_set", compare_without_seed_variance
    )
    assert estimate_rates(Scenario(1, "corpora", seed_sd=4), 0, 200).starred_tables > 0.15


def test_t_test_is_significant_exactly_if_the_interval_excludes_zero():
    rng = np.random.default_rng(0)
    results = [
        run_corpora_t_test([[compare_gains(rng.normal(0.4, size=(3, 30)), 10)]]) for _ in range(100)
    ]
    assert {v.p <= 0.05 for v in results} == {True, False}
    assert all((v.p <= 0.05) == (not v.ci_low < 0 < v.ci_high) for v in results)


@pytest.mark.parametrize("axis", [0, 1], ids=["sentences", "seeds"])
def test_t_test_with_one_variance_component_equals_scipy(axis):
    values = np.random.default_rng(0).normal(0.5, size=8)
    gains = np.repeat(np.expand_dims(values, axis), 8, axis)
    assert run_corpora_t_test([[compare_gains(gains, np.full(8, 10))]]).p == pytest.approx(
        stats.ttest_1samp(values, 0).pvalue
    )


def test_identical_methods_and_one_seed_are_never_starred():
    assert run_sign_flip_test(np.zeros(8)).p == 1
    assert run_corpora_t_test([[compare_gains(np.zeros((3, 5)), np.ones(5))]]).p == 1
    assert run_corpora_t_test([[compare_gains(np.array([[4, 5, 3, 5]]), 10)]]).test == "none"


def test_t_test_on_overlapping_splits_keeps_its_significance_level():
    # Each sentence favors one method, by chance; five splits each test a random tenth of them.
    rng, starred = np.random.default_rng(0), []
    for _ in range(1000):
        gains = rng.normal(size=200)
        by_split = np.array([rng.choice(gains, 20, replace=False).mean() for _ in range(5)])
        starred.append(run_corpora_t_test([[compare_on_resampled_splits(by_split, 0.1)]]).p <= 0.05)
    assert 0.02 < np.mean(starred) <= 0.065


def test_t_test_with_one_seed_equals_scipy_over_languages():
    values = np.random.default_rng(0).normal(1, size=4)
    languages = [[compare_gains(np.full((1, 5), value), 10)] for value in values]
    result, expected = run_corpora_t_test(languages), stats.ttest_1samp(10 * values, 0)
    assert result.p == pytest.approx(expected.pvalue)
    assert (result.ci_low, result.ci_high) == pytest.approx(expected.confidence_interval())


def test_holm_correction_steps_down_and_skips_nan():
    corrected = apply_holm_correction(np.array([0.04, np.nan, 0.01, 0.03, 0.9]))
    np.testing.assert_allclose(corrected, [0.09, np.nan, 0.04, 0.09, 0.9])
