"""The GPU backend of stacks. It computes sizes and indices on the host, so it never waits."""

from typing import Any, NamedTuple, override

import numpy as np
import torch
import triton.language as tl
from numpy.typing import NDArray
from torch import Tensor
from triton import cdiv, next_power_of_2

from harness.kernels import Floats, Ints
from harness.kernels.gpu import elementwise, matmul, recurrence, reductions
from harness.kernels.stacking import group_positions
from harness.models.stacking.backend import Backend, LSTMWeights, compute_width
from harness.models.stacking.segments import Segments, StackedRagged

TILE_SIZE, STEP_SIZE = 128, 32  # of a product's output, and along the dimension that it sums over
PRODUCT_OPTIONS = {"num_warps": 8, "num_stages": 2}
ELEMENT_BLOCK_SIZE = 2048
MAX_SORTED_LENGTH = 127  # longer sequences count as equally long


class TritonBackend(Backend):
    def __init__(self, device: str, dtype: torch.dtype) -> None:
        """`dtype` is that of the operands of matrix products."""
        super().__init__(device)
        self.dtype = dtype

    @override
    def disable_rounding(self) -> None:
        self.dtype = torch.float32

    @override
    def gather_rows(self, table: Tensor, indices: Ints) -> Tensor:
        return GatherRows.apply(table, indices, self)

    @override
    def project_rows(
        self, inputs: Tensor, weight: Tensor, bias: Tensor, weight_offsets: Ints, segments: Segments
    ) -> Tensor:
        layout = self.build_layout(segments, weight_offsets)
        return Projection.apply(inputs.contiguous(), weight, bias, layout)

    @override
    def run_bilstm(
        self, table: Tensor, weights: LSTMWeights, sequences: StackedRagged, is_final_only: bool
    ) -> Tensor:
        input_weight, hidden_weight, input_bias, hidden_bias = weights
        bias = input_bias + hidden_bias
        weight_offsets = np.arange(0, len(bias) + 1, 8 * hidden_weight.shape[1])
        inputs = self.project_rows(
            table, input_weight, bias, weight_offsets, sequences.table_segments
        )
        is_training = torch.is_grad_enabled()
        # A training batch has few sentences, but many spellings.
        block_size = 16 if is_training and not is_final_only else 32
        layout = self.build_layout(sequences.position_segments, weight_offsets)
        states = Recurrence.apply(
            inputs, hidden_weight, sequences, layout if is_training else None, block_size, self
        )  # [positions, 2, H]
        if not is_final_only:
            return states.flatten(1)
        ragged = sequences.ragged
        rows = np.stack([2 * ragged.last_positions, 2 * ragged.first_positions + 1], axis=1)
        final_states = states.flatten(0, 1).index_select(0, self.upload_array(rows.ravel()))
        return final_states.view(len(rows), -1)

    @override
    def draw_masks(self, offsets: Ints, rates: Floats, seeds: Ints) -> Tensor:
        mask = torch.empty(offsets[-1], device=self.device)
        grid = cdiv(int(np.diff(offsets).max()), ELEMENT_BLOCK_SIZE), len(rates)
        arrays: list[NDArray[Any]] = [offsets, rates, seeds]
        elementwise.fill_masks[grid](mask, *map(self.upload_array, arrays), ELEMENT_BLOCK_SIZE)
        return mask

    @override
    def sum_cross_entropy(
        self, scores: Tensor, targets: Ints, offsets: Ints, label_counts: Ints, smoothings: Floats
    ) -> Tensor:
        arrays: list[NDArray[Any]] = [targets, offsets, label_counts, smoothings.astype(np.float32)]
        return CrossEntropy.apply(scores, *map(self.upload_array, arrays))

    @override
    def sum_squares(self, values: Tensor, ranges: Ints) -> Tensor:
        sums = values.new_empty(len(ranges))
        reductions.sum_squares[len(ranges),](
            values, sums, self.upload_array(ranges), ELEMENT_BLOCK_SIZE
        )
        return sums

    @override
    def update_weights(
        self, tensors: list[Tensor], ranges: Ints, coefficients: Floats, is_adam: bool
    ) -> None:
        grid = cdiv(int(np.diff(ranges).max()), ELEMENT_BLOCK_SIZE), len(ranges)
        arrays = self.upload_array(ranges), self.upload_array(coefficients)
        elementwise.update_weights[grid](
            *tensors, *arrays, is_adam, ELEMENT_BLOCK_SIZE, num_warps=8
        )

    def sum_rows(self, source: Tensor, indices: Ints, row_count: int) -> Tensor:
        """Return the gradient of `table[indices]`, given that of the result in `source`."""
        size = source.shape[1]
        sums = source.new_empty(row_count, size, dtype=torch.float32)
        block_size = min(next_power_of_2(size), 1024)
        groups = map(self.upload_array, group_positions(indices, row_count))
        reductions.sum_rows[row_count, cdiv(size, block_size)](
            source, sums, *groups, size, block_size, num_warps=max(block_size // 256, 1)
        )
        return sums

    def build_layout(self, segments: Segments, weight_offsets: Ints) -> Layout:
        return Layout(
            arrays=tuple(map(self.upload_array, (*segments, weight_offsets))),
            width=compute_width(weight_offsets),
            segment_count=len(segments.owners),
            max_row_count=int(segments.lengths.max()),
            has_all_owners=len(segments.owners) == len(weight_offsets) - 1,
            dtype=tl.bfloat16 if self.dtype == torch.bfloat16 else tl.float32,
        )


class Layout(NamedTuple):
    """How the rows of a product's inputs and weights are divided."""

    arrays: tuple[Tensor, ...]  # offsets, owners and weight_offsets
    width: int
    segment_count: int
    max_row_count: int
    has_all_owners: bool
    dtype: Any

    def get_grid(self, column_count: int) -> tuple[int, int, int]:
        return (
            cdiv(column_count, TILE_SIZE),
            cdiv(self.max_row_count, TILE_SIZE),
            self.segment_count,
        )

    def allocate_gradient(self, weight: Tensor) -> Tensor:
        """The kernels write only the rows of owners that have a segment."""
        allocate = torch.empty if self.has_all_owners else torch.zeros
        return allocate(weight.shape, device=weight.device)

    def sum_outer_products(
        self, d_outputs: Tensor, inputs: Tensor, d_weight: Tensor, d_bias: Tensor | None
    ) -> None:
        size = d_weight.shape[1]
        group_count = inputs[0].numel() // size
        unit_block_count = cdiv(self.width // group_count, TILE_SIZE)
        grid = cdiv(size, TILE_SIZE), unit_block_count, self.segment_count * group_count
        matmul.sum_outer_products[grid](
            d_outputs, inputs, d_weight, d_bias, *self.arrays, self.width, size, group_count,
            self.dtype, STEP_SIZE, TILE_SIZE, TILE_SIZE, **PRODUCT_OPTIONS,
        )  # fmt: skip


class GatherRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, indices: Ints, backend: TritonBackend) -> Tensor:
        ctx.indices, ctx.row_count, ctx.backend = indices, len(table), backend
        return table.index_select(0, backend.upload_array(indices))

    @staticmethod
    def backward(ctx: Any, d_rows: Tensor) -> tuple[Tensor | None, ...]:
        return ctx.backend.sum_rows(d_rows.contiguous(), ctx.indices, ctx.row_count), None, None


class Projection(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, layout: Layout) -> Tensor:
        ctx.save_for_backward(inputs, weight, bias)
        ctx.layout = layout
        outputs = inputs.new_empty(len(inputs), layout.width)
        matmul.project_forward[layout.get_grid(layout.width)](
            inputs, weight, bias, outputs, *layout.arrays, layout.width, weight.shape[1],
            layout.dtype, TILE_SIZE, STEP_SIZE, TILE_SIZE, **PRODUCT_OPTIONS,
        )  # fmt: skip
        return outputs

    @staticmethod
    def backward(ctx: Any, d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, weight, bias), layout = ctx.saved_tensors, ctx.layout
        d_outputs, d_inputs, size = d_outputs.contiguous(), None, weight.shape[1]
        if ctx.needs_input_grad[0]:
            d_inputs = torch.empty_like(inputs)
            matmul.project_backward[layout.get_grid(size)](
                d_outputs, weight, d_inputs, *layout.arrays, layout.width, size,
                layout.dtype, TILE_SIZE, TILE_SIZE, STEP_SIZE, **PRODUCT_OPTIONS,
            )  # fmt: skip
        d_weight, d_bias = layout.allocate_gradient(weight), layout.allocate_gradient(bias)
        layout.sum_outer_products(d_outputs, inputs, d_weight, d_bias)
        return d_inputs, d_weight, d_bias, None


class Recurrence(torch.autograd.Function):
    """Maps the projected `inputs` [table rows, 8H] to the states [positions, 2, H]."""

    @staticmethod
    def forward(
        ctx: Any,
        inputs: Tensor,
        weight: Tensor,
        sequences: StackedRagged,
        layout: Layout | None,  # of the positions; None in inference
        block_size: int,
        backend: TritonBackend,
    ) -> Tensor:
        weight, hidden_size, segments = (
            weight.to(backend.dtype),
            weight.shape[1],
            sequences.segments,
        )
        shape = len(sequences.values), 2, hidden_size
        hidden, previous, cells, gates = inputs.new_empty(shape), None, None, None
        if layout:
            previous, cells = weight.new_empty(shape), inputs.new_empty(shape)
            gates = weight.new_empty(len(hidden), 8 * hidden_size)
        arrays = sequences.offsets, _sort_by_length(sequences), *segments
        ctx.arrays = list(map(backend.upload_array, arrays))
        ctx.grid = 2, len(segments.owners), cdiv(int(segments.lengths.max()), block_size)
        blocks = {"BLOCK_S": block_size, "BLOCK_H": next_power_of_2(hidden_size)}
        ctx.options = blocks | {"H": hidden_size, "num_warps": 8, "num_stages": 1}
        recurrence.run_forward[ctx.grid](
            inputs, weight, backend.upload_array(sequences.values), *ctx.arrays,
            hidden, previous, cells, gates, **ctx.options,
        )  # fmt: skip
        ctx.save_for_backward(weight, previous, cells, gates)
        ctx.values, ctx.row_count = sequences.values, len(inputs)
        ctx.layout, ctx.backend = layout, backend
        return hidden

    @staticmethod
    def backward(ctx: Any, d_hidden: Tensor) -> tuple[Tensor | None, ...]:
        weight, previous, cells, gates = ctx.saved_tensors
        d_gates, d_weight = torch.empty_like(gates), ctx.layout.allocate_gradient(weight)
        recurrence.run_backward[ctx.grid](
            d_hidden.contiguous(), weight, *ctx.arrays, cells, gates, d_gates, **ctx.options
        )
        ctx.layout.sum_outer_products(d_gates, previous, d_weight, None)
        return ctx.backend.sum_rows(d_gates, ctx.values, ctx.row_count), d_weight, *[None] * 4


class CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        scores: Tensor,
        targets: Tensor,
        offsets: Tensor,
        label_counts: Tensor,
        smoothings: Tensor,
    ) -> Tensor:
        losses, d_scores = scores.new_empty(len(label_counts)), torch.zeros_like(scores)
        reductions.sum_cross_entropy[len(losses),](
            scores, targets, losses, d_scores, offsets, label_counts, smoothings, scores.shape[1],
            BLOCK_R=64, BLOCK_N=64, num_warps=8,
        )  # fmt: skip
        ctx.save_for_backward(d_scores, offsets)
        return losses

    @staticmethod
    def backward(ctx: Any, d_losses: Tensor) -> tuple[Tensor | None, ...]:
        d_scores, offsets = ctx.saved_tensors
        scales = d_losses.repeat_interleave(offsets.diff(), output_size=len(d_scores))
        return d_scores * scales[:, None], *[None] * 4


def _sort_by_length(sequences: StackedRagged) -> Ints:
    """Return the indices of the sequences by segment, and within it by descending length."""
    lengths, key_count = sequences.segments.lengths, MAX_SORTED_LENGTH + 1
    last_keys = np.repeat(np.arange(len(lengths)) * key_count + MAX_SORTED_LENGTH, lengths)
    keys = last_keys - np.minimum(sequences.ragged.lengths, MAX_SORTED_LENGTH)
    return group_positions(keys, len(lengths) * key_count)[0]
