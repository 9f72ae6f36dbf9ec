"""Paired tests of a macro-averaged difference. docs/statistics.md derives them."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import stdtr, stdtrit

FloatArray = NDArray[np.float64]

ALPHA = 0.05
MIN_P_VALUE = 1e-15
TOLERANCE = 1e-9  # a smaller difference of percentages is treated as 0
SEED_TEST_SUFFIX = "+seeds"
MAX_EXACT_LANGUAGES = 16  # with more languages, 2**16 sign patterns are sampled


class TestResult(NamedTuple):
    test: str
    p: float = math.nan  # two-sided
    ci_low: float = math.nan
    ci_high: float = math.nan
    smallest_p: float = 0.0  # the lower bound of `p` for this design


UNTESTED = TestResult("none", smallest_p=math.nan)


class VarianceEstimate(NamedTuple):
    variance: float
    degrees_of_freedom: float


class CorpusDifference(NamedTuple):
    """The difference between two methods on one corpus. A variance is None if not estimable."""

    mean: float
    repeat_variance: VarianceEstimate | None  # from seeds, and from splits if they are resampled
    sentence_variance: VarianceEstimate | None


def run_sign_flip_test(differences: FloatArray) -> TestResult:
    """Test a claim about languages, given one element of `differences` per language.

    Flipping the signs of a subset raises the sum exactly if that subset's mean is negative. So the
    subsets' means give the p-value, and their quantiles give the confidence interval.
    """
    weights = _build_subset_weights(len(differences))  # [patterns - 1, languages]
    means = np.sort(np.einsum("pl,l", weights, differences))  # BLAS's threads stall on a busy CPU
    pattern_count = len(weights) + 1
    tail_count = 1 + min(np.sum(means <= TOLERANCE), np.sum(means >= -TOLERANCE))
    rank = math.floor(pattern_count * ALPHA / 2)
    return TestResult(
        test="sign-flip",
        p=min(1.0, 2 * tail_count / pattern_count),
        ci_low=means[rank - 1] if rank else math.nan,
        ci_high=means[-rank] if rank else math.nan,
        smallest_p=2 / pattern_count,
    )


@cache
def _build_subset_weights(language_count: int) -> FloatArray:
    """Return one row per non-empty subset of the languages: the weights that compute its mean."""
    if language_count <= MAX_EXACT_LANGUAGES:
        masks = (np.arange(1, 2**language_count)[:, None] >> np.arange(language_count)) & 1
    else:
        shape = 2**MAX_EXACT_LANGUAGES - 1, language_count
        masks = np.random.RandomState(0).randint(2, size=shape)
        masks = masks[masks.any(axis=1)]
    return masks / masks.sum(axis=1, keepdims=True)


def compare_on_test_set(method_counts: FloatArray, baseline_counts: FloatArray) -> CorpusDifference:
    """Estimate the difference between two methods that share one test set.

    `method_counts` and `baseline_counts` are [seeds, 2, sentences]: the numerators and the
    denominators of the metric.
    """

    def compute_scores_and_influence(counts: FloatArray) -> tuple[FloatArray, FloatArray]:
        numerators, denominators = counts[:, 0], counts[:, 1]
        total = np.maximum(denominators.sum(axis=1, keepdims=True), 1)
        scores = 100 * numerators.sum(axis=1, keepdims=True) / total
        return scores[:, 0], ((100 * numerators - scores * denominators) / total).mean(axis=0)

    is_scored = (method_counts + baseline_counts)[:, 1].any(axis=0)
    (method_scores, method_influence), (baseline_scores, baseline_influence) = (
        compute_scores_and_influence(counts[..., is_scored])
        for counts in (method_counts, baseline_counts)
    )
    by_seed, by_sentence = method_scores - baseline_scores, method_influence - baseline_influence
    return CorpusDifference(
        mean=by_seed.mean(),
        repeat_variance=_estimate_variance_of_mean(by_seed),
        sentence_variance=_estimate_variance_of_mean(len(by_sentence) * by_sentence),
    )


def compare_on_resampled_splits(differences: FloatArray, test_share: float) -> CorpusDifference:
    """Estimate the difference from one element of `differences` per split of a corpus.

    The splits overlap, so their sample variance is too small (Nadeau and Bengio, 2003).
    """
    split_count = len(differences)
    correction = 1 / split_count + test_share / (1 - test_share)
    variance = correction * float(differences.var(ddof=1))
    return CorpusDifference(
        mean=differences.mean(),
        repeat_variance=VarianceEstimate(variance, split_count - 1),
        sentence_variance=VarianceEstimate(0, 1),
    )


def run_corpora_t_test(languages: Sequence[Sequence[CorpusDifference]]) -> TestResult:
    """Test a claim about these corpora only, against the variance of seeds and test sentences."""
    weights = [1 / len(languages) / len(language) for language in languages for _ in language]
    corpora = [corpus for language in languages for corpus in language]
    means = np.array([np.mean([corpus.mean for corpus in language]) for language in languages])
    mean = means.mean()

    test = "corpora-t"
    sentence_variance = _pool_variances(weights, [corpus.sentence_variance for corpus in corpora])
    repeat_variance = _pool_variances(weights, [corpus.repeat_variance for corpus in corpora])
    if not repeat_variance:  # one seed has no variance, but that of the languages includes it
        test, repeat_variance = "corpora-t-one-seed", _estimate_variance_of_mean(means)
    if not (sentence_variance and repeat_variance):
        return UNTESTED

    def compute_half_width(alpha: float) -> float:
        """Use a separate t quantile for each variance, which is conservative for few seeds."""
        return math.sqrt(
            sum(
                estimate.variance * stdtrit(estimate.degrees_of_freedom, alpha / 2) ** 2
                for estimate in (sentence_variance, repeat_variance)
            )
        )

    half_width = compute_half_width(ALPHA)
    if abs(mean) < TOLERANCE:
        p = 1.0
    elif half_width < TOLERANCE:
        return UNTESTED
    elif compute_half_width(MIN_P_VALUE) <= abs(mean):
        p = MIN_P_VALUE
    else:
        p = brentq(
            lambda alpha: compute_half_width(alpha) - abs(mean), MIN_P_VALUE, 1, xtol=MIN_P_VALUE
        )
    return TestResult(test, p, ci_low=mean - half_width, ci_high=mean + half_width)


def combine_with_seed_test(result: TestResult, mean: float, by_seed: FloatArray) -> TestResult:
    """Combine `result` with a t-test over `by_seed`: take the larger p and the wider interval.

    Corpora that share an initialization share its noise, which only whole seeds reveal.
    """
    if math.isnan(result.p) or not (estimate := _estimate_variance_of_mean(by_seed)):
        return result
    standard_error = max(math.sqrt(estimate.variance), TOLERANCE)
    half_width = -standard_error * stdtrit(estimate.degrees_of_freedom, ALPHA / 2)
    return result._replace(
        test=result.test + SEED_TEST_SUFFIX,
        p=max(result.p, 2 * stdtr(estimate.degrees_of_freedom, -abs(mean) / standard_error)),
        ci_low=np.minimum(result.ci_low, mean - half_width),
        ci_high=np.maximum(result.ci_high, mean + half_width),
    )


def apply_holm_correction(p_values: FloatArray) -> FloatArray:
    """Apply Holm's step-down correction. A NaN in `p_values` is not a test, and stays NaN."""
    order = np.argsort(p_values)[: np.sum(~np.isnan(p_values))]
    corrected = np.full(len(p_values), np.nan)
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)


def _estimate_variance_of_mean(values: FloatArray) -> VarianceEstimate | None:
    count = len(values)
    return VarianceEstimate(float(values.var(ddof=1)) / count, count - 1) if count > 1 else None


def _pool_variances(
    weights: Sequence[float], estimates: Sequence[VarianceEstimate | None]
) -> VarianceEstimate | None:
    """Return the variance of a weighted sum, with Satterthwaite's degrees of freedom."""
    if None in estimates:
        return None
    variances, degrees_of_freedom = np.array(estimates).T
    variances = variances * np.square(weights)
    total, denominator = variances.sum(), np.sum(variances**2 / degrees_of_freedom)
    return VarianceEstimate(total, total**2 / denominator if denominator else 1)
