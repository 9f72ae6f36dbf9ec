"""The forward-backward and Viterbi algorithms of a linear-chain CRF.

Shapes: W words, L labels. `emissions` is [W, L]. `transitions` [L + 1, L + 1] scores each pair of
successive labels, where label L is the sentence boundary. `offsets` delimits the sentences.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.kernels import Ints
from harness.kernels.compiling import compile_kernel

Scores = NDArray[Any]  # float64 or complex128


@compile_kernel
def compute_loss_and_gradients(
    emissions: Scores, transitions: Scores, gold: Ints, offsets: Ints
) -> tuple[float, Scores, Scores]:
    """Return the loss, and its gradients with respect to `emissions` and `transitions`.

    The loss is log Z over all paths, minus log Z over the paths that agree with `gold` [W].
    A negative label in `gold` is missing, and agrees with every path.
    """
    gold_emissions = emissions.copy()
    for word, label in enumerate(gold):
        if label >= 0:
            gold_emissions[word] = -np.inf
            gold_emissions[word, label] = emissions[word, label]
    log_z, marginals, counts = _run_forward_backward(emissions, transitions, offsets)
    gold_log_z, gold_marginals, gold_counts = _run_forward_backward(
        gold_emissions, transitions, offsets
    )
    loss = log_z - gold_log_z  # can be negative by rounding error
    return 0.0 if loss < 0 else loss, marginals - gold_marginals, counts - gold_counts


@compile_kernel
def _run_forward_backward(
    emissions: Scores, transitions: Scores, offsets: Ints
) -> tuple[float, Scores, Scores]:
    """Return log Z, the label marginals [W, L] and the expected transition counts.

    It multiplies probabilities, rescaled at each word, so no inner loop needs an exponential.
    """
    label_count = boundary = emissions.shape[1]
    log_z = 0.0
    exp_transitions, d_exp_transitions = np.exp(transitions), np.zeros_like(transitions)
    exp_emissions, alpha = np.zeros_like(emissions), np.zeros_like(emissions)
    beta = np.zeros_like(exp_transitions[0, :label_count])
    weighted_beta = np.zeros_like(beta)

    for sentence in range(len(offsets) - 1):
        first, last = offsets[sentence], offsets[sentence + 1] - 1
        alpha[first] = exp_transitions[boundary, :label_count]
        for word in range(first, last + 1):
            word_alpha, word_emissions = alpha[word], exp_emissions[word]
            max_score = emissions[word].real.max()
            for j in range(label_count):
                word_emissions[j] = np.exp(emissions[word, j] - max_score)
                word_alpha[j] *= word_emissions[j]
            total = word_alpha.sum().real
            log_z += max_score + np.log(total)
            word_alpha *= 1 / total
            word_emissions *= 1 / total
            for i in range(label_count if word < last else 0):
                if word_alpha[i] != 0:  # most are zero when restricted to the gold paths
                    next_alpha, weight, row = alpha[word + 1], word_alpha[i], exp_transitions[i]
                    for j in range(label_count):
                        next_alpha[j] += weight * row[j]

        total = (alpha[last] * exp_transitions[:label_count, boundary]).sum()
        log_z += np.log(total.real)
        beta[:] = exp_transitions[:label_count, boundary] / total
        d_exp_transitions[:label_count, boundary] += alpha[last] / total
        for word in range(last, first - 1, -1):
            for j in range(label_count):
                weighted_beta[j] = exp_emissions[word, j] * beta[j]
                alpha[word, j] *= beta[j]  # now the label's marginal
                beta[j] = 0
            for i in range(label_count if word > first else 0):
                if alpha[word - 1, i] != 0:
                    weight, row = alpha[word - 1, i], exp_transitions[i]
                    d_row, total = d_exp_transitions[i], beta[i]
                    for j in range(label_count):
                        total += row[j] * weighted_beta[j]
                        d_row[j] += weight * weighted_beta[j]
                    beta[i] = total
        d_exp_transitions[boundary, :label_count] += weighted_beta
    return log_z, alpha, d_exp_transitions * exp_transitions


@compile_kernel
def decode_viterbi(emissions: Scores, transitions: Scores, offsets: Ints) -> Ints:
    """Return the labels [W] on the highest-scoring path through each sentence."""
    label_count = boundary = emissions.shape[1]
    path, backpointers = np.empty(len(emissions), np.int64), np.zeros(emissions.shape, np.int64)
    for sentence in range(len(offsets) - 1):
        first, last = offsets[sentence], offsets[sentence + 1] - 1
        scores = transitions[boundary, :label_count] + emissions[first]
        for word in range(first + 1, last + 1):
            next_scores = np.full(label_count, -np.inf)
            for i in range(label_count):
                for j in range(label_count):
                    if scores[i] + transitions[i, j] > next_scores[j]:
                        next_scores[j], backpointers[word, j] = scores[i] + transitions[i, j], i
            scores = next_scores + emissions[word]
        path[last] = np.argmax(scores + transitions[:label_count, boundary])
        for word in range(last, first, -1):
            path[word - 1] = backpointers[word, path[word]]
    return path
