"""Three operations on a whole subframe at once, for float32 arrays that are contiguous and long enough.

LLVM unrolls a plain loop of this length into scalar code on some processors, which is ten times slower.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from keras_steg.codecs.g729.tables import SUBFRAME

_FLOAT = ir.FloatType()
_LANES = ir.VectorType(_FLOAT, SUBFRAME)
_INDICES = ir.VectorType(ir.IntType(32), SUBFRAME)
_FUSED = ("contract",)
intrinsic: Any = extending.intrinsic  # whose annotations count the typing context among the callers' arguments


def _data(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments, with each array as the address of its first element."""
    return [
        context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _load(builder: Any, address: Any) -> Any:
    return builder.load(builder.bitcast(address, _LANES.as_pointer()), align=4)


def _store(builder: Any, lanes: Any, address: Any) -> None:
    builder.store(lanes, builder.bitcast(address, _LANES.as_pointer()), align=4)


def _multiply_add(builder: Any, total: Any, scale: Any, lanes: Any) -> Any:
    first = builder.insert_element(_LANES(None), scale, ir.IntType(32)(0))
    return builder.fadd(
        total, builder.fmul(builder.shuffle_vector(first, first, _INDICES(None)), lanes, flags=_FUSED), flags=_FUSED
    )


@intrinsic
def weighted_sum(_: Any, weights: Any, count: Any, source: Any, step: Any, out: Any) -> Any:
    """`out[n]` becomes the sum of `weights[i] * source[n + step * i]` over `count` weights. `step` may be negative."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        weights, count, source, step, out = _data(context, builder, signature, arguments)
        total = cgutils.alloca_once_value(builder, _LANES(None))
        with cgutils.for_range(builder, count) as loop:
            weight = builder.load(builder.gep(weights, [loop.index]))
            lanes = _load(builder, builder.gep(source, [builder.mul(step, loop.index)]))
            builder.store(_multiply_add(builder, builder.load(total), weight, lanes), total)
        _store(builder, builder.load(total), out)

    return types.void(weights, types.intp, source, types.intp, out), generate


@intrinsic
def add_scaled(_: Any, base: Any, scale: Any, source: Any, out: Any) -> Any:
    """`out[n] = base[n] + scale * source[n]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        base, scale, source, out = _data(context, builder, signature, arguments)
        _store(builder, _multiply_add(builder, _load(builder, base), scale, _load(builder, source)), out)

    return types.void(base, types.float32, source, out), generate


@intrinsic
def inner_product(_: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = (_load(builder, address) for address in _data(context, builder, signature, arguments))
        products, eighth = builder.fmul(a, b, flags=_FUSED), ir.VectorType(ir.IntType(32), 8)
        total = ir.VectorType(_FLOAT, 8)(None)
        for start in range(0, SUBFRAME, 8):
            part = builder.shuffle_vector(products, products, eighth(list(range(start, start + 8))))
            total = builder.fadd(total, part, flags=_FUSED)
        kind = ir.FunctionType(_FLOAT, [_FLOAT, total.type])
        reduce = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.fadd.v8f32")
        return builder.call(reduce, [_FLOAT(0), total], fastmath=("fast",))

    return types.float32(a, b), generate
