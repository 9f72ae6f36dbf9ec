"""Adam and SGD, through torch's functional API and fused kernels.

The `torch.optim` classes import `torch._dynamo` (about 2 s and 150 MB per process), and `Adam` with
`SparseAdam` takes 1.6 times as long per step and gives different word embeddings.
"""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils import clip_grads_with_norm_, get_total_norm
from torch.optim.adam import adam
from torch.optim.sgd import sgd


class ParameterState(NamedTuple):
    parameter: Tensor
    first_moment: Tensor  # the momentum buffer in SGD
    second_moment: Tensor
    step_count: Tensor


class Optimizer:
    def __init__(self, parameters: Iterable[Tensor], algorithm: str, momentum: float) -> None:
        """`algorithm` is "adam" or "sgd". For Adam, `momentum` is beta1."""
        self.parameters, self.algorithm, self.momentum = list(parameters), algorithm, momentum
        self._states: dict[Tensor, ParameterState] = {}

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Update the parameters that have a gradient, and clear their gradients.

        Adam updates only the rows that a sparse gradient has, like `torch.optim.SparseAdam`.
        """
        states, gradients = [], []
        row_updates: list[tuple[Tensor, Tensor, Tensor]] = []  # target, row indices, new rows
        for parameter in self.parameters:
            if (gradient := parameter.grad) is None:
                continue
            state, parameter.grad = self._get_state(parameter), None
            if gradient.is_sparse and self.algorithm == "adam":
                gradient = gradient.coalesce()
                indices, gradient = gradient.indices()[0], gradient.values()
                targets = parameter, state.first_moment, state.second_moment
                rows = [target.index_select(0, indices) for target in targets]
                row_updates += zip(targets, [indices] * 3, rows, strict=True)
                state = ParameterState._make([*rows, state.step_count])
            states.append(state)
            gradients.append(gradient.to_dense())
        if states:
            self._apply_gradients(states, gradients, learning_rate)
        for target, indices, new_rows in row_updates:
            target.index_copy_(0, indices, new_rows)

    def _apply_gradients(
        self, states: list[ParameterState], gradients: list[Tensor], learning_rate: float
    ) -> None:
        parameters = [state.parameter for state in states]
        # The fused kernels assume contiguous tensors, which a user's parameter need not be.
        fused = all(tensor.is_contiguous() for tensor in (*parameters, *gradients))
        if self.algorithm == "adam":
            adam(
                params=parameters,
                grads=gradients,
                exp_avgs=[state.first_moment for state in states],
                exp_avg_sqs=[state.second_moment for state in states],
                max_exp_avg_sqs=[],
                state_steps=[state.step_count for state in states],
                fused=fused,
                lr=learning_rate,
                beta1=self.momentum,
                beta2=0.999,
                eps=1e-8,
                weight_decay=0,
                amsgrad=False,
                maximize=False,
            )
        else:
            buffers = [state.first_moment if self.momentum else None for state in states]
            sgd(
                params=parameters,
                d_p_list=gradients,
                momentum_buffer_list=buffers,
                fused=fused,
                lr=learning_rate,
                momentum=self.momentum,
                dampening=0,
                weight_decay=0,
                nesterov=False,
                maximize=False,
            )

    def _get_state(self, parameter: Tensor) -> ParameterState:
        if parameter not in self._states:
            self._states[parameter] = ParameterState(
                parameter,
                first_moment=torch.zeros_like(parameter),
                second_moment=torch.zeros_like(parameter),
                step_count=torch.zeros((), device=parameter.device),
            )
        return self._states[parameter]


def clip_gradients(parameters: Iterable[Tensor], max_norm: float) -> None:
    """Clip the total gradient norm to `max_norm`. `clip_grad_norm_` rejects sparse gradients."""
    parameters = list(parameters)
    gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
    norm = get_total_norm([g.coalesce().values() if g.is_sparse else g for g in gradients])
    clip_grads_with_norm_(parameters, max_norm, norm)
