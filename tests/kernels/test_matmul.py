import numpy as np
import pytest
import torch

from harness.kernels.matmul import multiply_matrices
from tests.support.models import needs_bfloat16


def generate_operands(dtype, count=200):
    """Yield operands sized around the tile and block boundaries, in C, Fortran or strided order."""
    rng = np.random.default_rng(0)

    def sample_matrix(row_count, column_count):
        strided = rng.standard_normal((row_count, column_count + 1)).astype(dtype)[:, 1:]
        return [strided, strided.copy("C"), strided.copy("F")][rng.integers(3)]

    for _ in range(count):
        height, depth, width = (rng.integers(1, rng.choice([3, 20, 420])) for _ in range(3))
        yield sample_matrix(height, depth), sample_matrix(depth, width)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-4), (np.float64, 1e-12)])
def test_matmul_matches_numpy(dtype, tolerance):
    for left, right in generate_operands(dtype):
        actual = multiply_matrices(left, right, bfloat16=False)
        np.testing.assert_allclose(actual, left @ right, rtol=0, atol=tolerance)


@needs_bfloat16
def test_bfloat16_matmul_matches_operands_rounded_by_torch():
    for operands in generate_operands(np.float32):
        # An odd last bit rules out ties, which torch rounds to even and the kernel rounds up.
        left, right = ((matrix.view(np.int32) | 1).view(np.float32) for matrix in operands)
        expected = torch.matmul(*(torch.tensor(m).bfloat16().double() for m in (left, right)))
        actual = multiply_matrices(left, right, bfloat16=True)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-4)


@pytest.mark.parametrize("shape", [(0, 2, 3), (2, 0, 3), (2, 3, 0)])
def test_matmul_accepts_an_empty_dimension(shape):
    left, right = np.ones(shape[:2], np.float32), np.ones(shape[1:], np.float32)
    np.testing.assert_array_equal(multiply_matrices(left, right, bfloat16=False), left @ right)


def test_matmul_rejects_mismatched_shapes_and_dtypes():
    left = np.ones((2, 2), np.float32)
    for right in np.ones((3, 2), np.float32), np.ones((2, 2)):
        with pytest.raises(ValueError, match="cannot multiply"):
            multiply_matrices(left, right, bfloat16=False)
