"""pytorch-crf's CRF, with a loss and a decoder that need no padding and allow missing labels.

Both are numba kernels. The matrices are small and the work is sequential, so they run on the CPU
regardless of the device.

Shapes: W words, L labels.
"""

from collections.abc import Sequence
from typing import Any

import torch
import torchcrf
from torch import Tensor

from harness.kernels import Floats, Ints
from harness.kernels.crf import compute_loss_and_gradients, decode_viterbi
from harness.models.layers.tensors import reject_third_derivative
from harness.models.ragged import Ragged


class CRF(torchcrf.CRF):  # type: ignore[misc]
    def compute_loss(self, emissions: Tensor, gold: Ragged) -> Tensor:
        """Return the negative log-probability of the paths that match the labels in `gold`.

        `emissions` is [W, L]. The loss is summed over sentences.
        """
        loss = CRFLoss.apply(_to_cpu_float64(emissions), self.build_transition_matrix(), gold)
        return loss.to(emissions)

    @torch.no_grad()
    def decode_labels(
        self, emissions: Tensor, offsets: Ints, penalties: Floats | None = None
    ) -> Ints:
        """Return the labels [W] on the best path through each sentence that `offsets` delimits.

        `penalties` [L + 1, L + 1] is added to the transition scores.
        """
        transitions = self.build_transition_matrix().numpy()
        if penalties is not None:
            transitions = transitions + penalties
        return decode_viterbi(_to_cpu_float64(emissions).detach().numpy(), transitions, offsets)

    def build_transition_matrix(self) -> Tensor:
        """Return the transition scores [L + 1, L + 1], where label L is the sentence boundary."""
        label_rows = torch.column_stack([self.transitions, self.end_transitions])
        boundary_row = torch.nn.functional.pad(self.start_transitions, (0, 1))
        return _to_cpu_float64(torch.vstack([label_rows, boundary_row]))

    @torch.no_grad()
    def load_transition_matrix(self, matrix: Floats) -> None:
        """Invert `build_transition_matrix`."""
        self.transitions.copy_(torch.from_numpy(matrix[:-1, :-1]))
        self.start_transitions.copy_(torch.from_numpy(matrix[-1, :-1]))
        self.end_transitions.copy_(torch.from_numpy(matrix[:-1, -1]))


def _to_cpu_float64(tensor: Tensor) -> Tensor:
    return tensor.to("cpu", torch.float64).contiguous()


class CRFLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, emissions: Tensor, transitions: Tensor, gold: Ragged) -> Tensor:
        loss, *ctx.gradients = compute_loss_and_gradients(
            emissions.detach().numpy(), transitions.detach().numpy(), gold.values, gold.offsets
        )
        ctx.save_for_backward(emissions, transitions)
        ctx.gold = gold
        return emissions.new_tensor(loss)

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        emissions, transitions = ctx.saved_tensors
        d_emissions, d_transitions = CRFLossGradient.apply(
            emissions, transitions, ctx.gold, ctx.gradients
        )
        return d_loss * d_emissions, d_loss * d_transitions, None


class CRFLossGradient(torch.autograd.Function):
    """Makes the `gradients` that `CRFLoss.forward` computed differentiable."""

    @staticmethod
    def forward(
        ctx: Any, emissions: Tensor, transitions: Tensor, gold: Ragged, gradients: Sequence[Floats]
    ) -> tuple[Tensor, ...]:
        ctx.save_for_backward(emissions, transitions)
        ctx.gold = gold
        return tuple(map(torch.from_numpy, gradients))

    @staticmethod
    def backward(ctx: Any, *tangents: Tensor) -> tuple[Tensor | None, ...]:
        """Compute a Hessian-vector product by the complex step: g(x + ihv) = g(x) + ihHv + O(h²).

        Unlike a finite difference it has no subtraction, so h can be tiny and the result is exact.
        """
        reject_third_derivative()
        step = 1e-40
        emissions, transitions = (
            x.detach().numpy() + 1j * step * v.contiguous().numpy()
            for x, v in zip(ctx.saved_tensors, tangents, strict=True)
        )
        _, *gradients = compute_loss_and_gradients(
            emissions, transitions, ctx.gold.values, ctx.gold.offsets
        )
        return *(torch.from_numpy(gradient.imag / step) for gradient in gradients), None, None
