"""SIMD vectors as a numba type.

In a kernel, `array[row, slice_lanes(j)]` is a vector of the `LANES` values from column j, and
arithmetic on it is elementwise. Past the end of the row, loads give zeros and stores are masked.
numba's auto-vectorizer handles only loops over few arrays, and ends each row with a scalar loop.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, overload, register_model, type_callable

from harness.kernels.compiling import intrinsic

_, CPU_NAME, CPU_FEATURES = cpu_target.target_context.codegen().magic_tuple()
LANES = 16 if "+avx512f" in CPU_FEATURES else 8


class SimdVectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"SimdVector({dtype})")


class LaneSliceType(types.Type):
    """The type of an index that selects `LANES` consecutive columns."""


@register_model(SimdVectorType)
def _build_vector_model(manager: Any, numba_type: SimdVectorType) -> Any:
    element_type = manager.lookup(numba_type.dtype).get_value_type()
    return models.PrimitiveModel(manager, numba_type, ir.VectorType(element_type, LANES))


@register_model(LaneSliceType)
def _build_lane_slice_model(manager: Any, numba_type: LaneSliceType) -> Any:
    return models.PrimitiveModel(manager, numba_type, cgutils.intp_t)


@intrinsic
def slice_lanes(_: Any, column: Any) -> Any:
    """Return the index that selects the `LANES` columns starting at `column`."""
    return LaneSliceType("LaneSlice")(types.intp), lambda context, builder, signature, args: args[0]


def shuffle_lanes(builder: Any, first: Any, second: Any, indices: list[int]) -> Any:
    """Select the lanes at `indices` from the concatenation of `first` and `second`."""
    return builder.shuffle_vector(first, second, ir.VectorType(cgutils.int32_t, LANES)(indices))


def broadcast_scalar(builder: Any, scalar: Any) -> Any:
    zeros = ir.VectorType(scalar.type, LANES)(None)
    vector = builder.insert_element(zeros, scalar, cgutils.int32_t(0))
    return shuffle_lanes(builder, vector, vector, [0] * LANES)


def call_intrinsic(builder: Any, name: str, return_type: Any, *args: Any) -> Any:
    function_type = ir.FunctionType(return_type, [argument.type for argument in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), args)


def load_vector(builder: Any, pointer: Any, count: Any) -> Any:
    """Load the first `count` lanes of a vector from `pointer`. Any other lanes are zero."""
    vector_type = ir.VectorType(pointer.type.pointee, LANES)
    pointer = builder.bitcast(pointer, vector_type.as_pointer())
    result = cgutils.alloca_once(builder, vector_type)
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (full, partial):
        with full:
            builder.store(builder.load(pointer, align=1), result)
        with partial:
            name, alignment, mask = _build_masked_access(builder, "load", vector_type, count)
            zeros = vector_type(None)
            vector = call_intrinsic(builder, name, vector_type, pointer, alignment, mask, zeros)
            builder.store(vector, result)
    return builder.load(result)


def store_vector(builder: Any, pointer: Any, count: Any, vector: Any) -> None:
    """Store the first `count` lanes of `vector` at `pointer`."""
    pointer = builder.bitcast(pointer, vector.type.as_pointer())
    with builder.if_else(builder.icmp_signed(">=", count, count.type(LANES))) as (full, partial):
        with full:
            builder.store(vector, pointer, align=1)
        with partial:
            name, alignment, mask = _build_masked_access(builder, "store", vector.type, count)
            call_intrinsic(builder, name, ir.VoidType(), vector, pointer, alignment, mask)


def _build_masked_access(
    builder: Any, operation: str, vector_type: Any, count: Any
) -> tuple[str, Any, Any]:
    """Return the name, alignment and mask of LLVM's masked `operation` on `count` lanes."""
    limit = broadcast_scalar(builder, builder.trunc(count, cgutils.int32_t))
    mask = builder.icmp_signed("<", limit.type(list(range(LANES))), limit)
    name = f"llvm.masked.{operation}.v{LANES}{vector_type.element.intrinsic_name}.p0"
    return name, cgutils.int32_t(1), mask


def _locate_element(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, Any]:
    """Return the pointer to `args[0][args[1]]`, and the element count from it to the row's end."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = cgutils.unpack_tuple(builder, args[1])
    count = builder.sub(cgutils.unpack_tuple(builder, array.shape)[-1], index[-1])
    return cgutils.get_item_pointer(context, builder, signature.args[0], array, index), count


@intrinsic
def _get_lanes(_: Any, array: Any, index: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer, count = _locate_element(context, builder, signature, args)
        return load_vector(builder, pointer, count)

    return SimdVectorType(array.dtype)(array, index), generate_code


@intrinsic
def _set_lanes(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = _cast_to_vector(context, builder, args[2], value, array.dtype)
        pointer, count = _locate_element(context, builder, signature, args)
        store_vector(builder, pointer, count, vector)

    return types.void(array, index, value), generate_code


@intrinsic
def prefetch_element(_: Any, array: Any, index: Any) -> Any:
    """Prefetch `array[index]` into the CPU cache."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, _ = _locate_element(context, builder, signature, args)
        pointer = builder.bitcast(pointer, cgutils.voidptr_t)
        hints = map(cgutils.int32_t, (0, 3, 1))  # read, maximum locality, data cache
        call_intrinsic(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, *hints)

    return types.void(array, index), generate_code


def _is_lane_index(index: Any) -> bool:
    is_tuple = isinstance(index, types.Tuple) and len(index) > 1
    return is_tuple and isinstance(index[-1], LaneSliceType)


@overload(operator.getitem, jit_options={"forceinline": True})
def _overload_getitem(array, index):  # type: ignore[no-untyped-def]
    return (lambda array, index: _get_lanes(array, index)) if _is_lane_index(index) else None


@overload(operator.setitem, jit_options={"forceinline": True})
def _overload_setitem(array, index, value):  # type: ignore[no-untyped-def]
    if _is_lane_index(index):
        return lambda array, index, value: _set_lanes(array, index, value)
    return None


def _cast_to_vector(context: Any, builder: Any, value: Any, value_type: Any, dtype: Any) -> Any:
    if isinstance(value_type, SimdVectorType):
        return value
    return broadcast_scalar(builder, context.cast(builder, value, value_type, dtype))


def _register_operator(function: Any, generate_code: Any) -> None:
    """Define `function` for two vectors, or a vector and a scalar that is cast to its dtype."""

    @type_callable(function)
    def build_typer(_: Any) -> Any:
        return lambda a, b: next((t for t in (a, b) if isinstance(t, SimdVectorType)), None)

    def lower_call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = (
            _cast_to_vector(context, builder, value, value_type, signature.return_type.dtype)
            for value, value_type in zip(args, signature.args, strict=True)
        )
        return generate_code(builder, a, b)

    lower_builtin(function, SimdVectorType, SimdVectorType)(lower_call)
    lower_builtin(function, SimdVectorType, types.Number)(lower_call)
    lower_builtin(function, types.Number, SimdVectorType)(lower_call)


# numba adds each kernel's fastmath flags, so a multiplication and an addition fuse into an FMA.
_register_operator(operator.add, ir.IRBuilder.fadd)
_register_operator(operator.iadd, ir.IRBuilder.fadd)
_register_operator(operator.sub, ir.IRBuilder.fsub)
_register_operator(operator.mul, ir.IRBuilder.fmul)
_register_operator(operator.truediv, ir.IRBuilder.fdiv)
_register_operator(min, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))
_register_operator(max, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
