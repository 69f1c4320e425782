"""A float32 vector type for numba, as wide as the CPU's registers.

numba's own vectoriser gives up on these kernels or fills them with run-time checks. Everything here is
generic LLVM, so it compiles for any CPU. Nothing checks bounds.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

from ncd.flow import networks
from ncd.flow.cpu.compiling import intrinsic

LANES = 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8
# AMD's AVX2 compares integers twice as fast as floats. For Intel's AVX-512 it is the reverse.
SORTS_INTEGERS = LANES == 8

# For annotations: these types exist only inside compiled code.
Vector = Any
Pointer = Any

FLOATS = ir.VectorType(ir.FloatType(), LANES)
LANE_NUMBERS = FLOATS(list(range(LANES)))
INT32 = ir.IntType(32)
INTEGERS = ir.VectorType(INT32, LANES)


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(f"float32x{LANES}")


vector = VectorType()


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: VectorType) -> None:
        super().__init__(manager, numba_type, FLOATS)


def shuffle(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, lanes: Sequence[int]) -> ir.Value:
    """Emit the choice of `lanes` from `first` followed by `second`."""
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(lanes)), list(lanes)))


def broadcast(builder: ir.IRBuilder, scalar: ir.Value) -> ir.Value:
    """Emit a vector that holds the float32 `scalar` in every lane."""
    single = builder.insert_element(FLOATS(ir.Undefined), scalar, INT32(0))
    return shuffle(builder, single, single, [0] * LANES)


def _operation(name: Any, arity: int, emit: Callable[..., ir.Value]) -> None:
    """Teach numba that `name` on vectors, or on vectors and numbers, is `emit(builder, *vectors)`."""

    takes_a_number = name in (splat, lane_numbers)

    def result_type(*operands: types.Type) -> VectorType | None:
        fits = all(operand == vector or isinstance(operand, types.Number) for operand in operands)
        return vector if fits and (vector in operands or takes_a_number) else None

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, operands: Any) -> ir.Value:
        vectors = [
            value if kind == vector else broadcast(builder, context.cast(builder, value, kind, types.float32))
            for value, kind in zip(operands, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    # numba binds arguments by name, so the typing function must spell them out.
    typer = (lambda a: result_type(a)) if arity == 1 else (lambda a, b: result_type(a, b))
    type_callable(name)(lambda context: typer)
    for kinds in product((VectorType, types.Number), repeat=arity):
        if VectorType in kinds or takes_a_number:
            lower_builtin(name, *kinds)(lower)


def splat(number: float) -> Vector:
    """`number` in every lane."""


def minimum(a: Vector, b: Vector) -> Vector:
    """Lane by lane; `b` where `a` is not a number."""


def maximum(a: Vector, b: Vector) -> Vector:
    """Lane by lane; `b` where `a` is not a number."""


def sqrt(a: Vector) -> Vector:
    """Lane by lane, correctly rounded."""


def reciprocal(a: Vector) -> Vector:
    """Lane by lane, correctly rounded."""


def floor(a: Vector) -> Vector:
    """Lane by lane."""


def less(a: Vector, b: Vector) -> Vector:
    """A mask: all bits are set in the lanes where `a < b`, and none in the others."""


def masked(mask: Vector, a: Vector) -> Vector:
    """`a` where the mask is set, and zero elsewhere."""


def sortable(a: Vector) -> Vector:
    """`a` in the form that `sort` and `merge` compare, or back from that form."""


def lane_numbers(start: float) -> Vector:
    """`start`, `start + 1`, and so on."""


def left_neighbours(previous: Vector, current: Vector) -> Vector:
    """The last lane of `previous`, then all but the last of `current`."""


def right_neighbours(current: Vector, following: Vector) -> Vector:
    """All but the first lane of `current`, then the first of `following`."""


def _pick(comparison: str, builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _call_llvm(name: str, builder: ir.IRBuilder, a: ir.Value) -> ir.Value:
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(FLOATS, [FLOATS]), f"llvm.{name}.v{LANES}f32"
    )
    return builder.call(function, [a])


def _less(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.bitcast(builder.sext(builder.fcmp_ordered("<", a, b), INTEGERS), FLOATS)


def _masked(builder: ir.IRBuilder, mask: ir.Value, a: ir.Value) -> ir.Value:
    return builder.bitcast(builder.and_(builder.bitcast(mask, INTEGERS), builder.bitcast(a, INTEGERS)), FLOATS)


def _sortable(builder: ir.IRBuilder, a: ir.Value) -> ir.Value:
    """Floats rise with their bits, read as integers, once the negative ones have all but their sign flipped."""
    if not SORTS_INTEGERS:
        return a
    bits = builder.bitcast(a, INTEGERS)
    flips = builder.lshr(builder.ashr(bits, INTEGERS([31] * LANES)), INTEGERS([1] * LANES))
    return builder.bitcast(builder.xor(bits, flips), FLOATS)


# Products may fuse with sums. Nothing is reordered or approximated.
for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _operation(getattr(operator, _name), 2, partial(getattr(ir.IRBuilder, _instruction), flags=["contract"]))
_operation(operator.neg, 1, ir.IRBuilder.fneg)
_operation(splat, 1, lambda builder, a: a)
_operation(minimum, 2, partial(_pick, "<"))
_operation(maximum, 2, partial(_pick, ">"))
_operation(sqrt, 1, partial(_call_llvm, "sqrt"))
_operation(reciprocal, 1, lambda builder, a: builder.fdiv(FLOATS([1.0] * LANES), a))
_operation(floor, 1, partial(_call_llvm, "floor"))
_operation(less, 2, _less)
_operation(masked, 2, _masked)
_operation(sortable, 1, _sortable)
_operation(lane_numbers, 1, lambda builder, start: builder.fadd(start, LANE_NUMBERS))
_operation(left_neighbours, 2, partial(shuffle, lanes=range(LANES - 1, 2 * LANES - 1)))
_operation(right_neighbours, 2, partial(shuffle, lanes=range(1, LANES + 1)))


def vector_address(builder: ir.IRBuilder, start: ir.Value, index: ir.Value) -> ir.Value:
    """Emit the address of the vector that begins `index` floats after `start`."""
    return builder.bitcast(builder.gep(start, [index]), FLOATS.as_pointer())


@intrinsic
def address(typing: Any, array: Any, index: Any) -> Any:
    """A pointer to `array[index, 0, ...]` of a C-contiguous array."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        fields = context.make_array(array)(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(fields.strides, 0))
        start = builder.bitcast(fields.data, ir.IntType(8).as_pointer())
        return builder.bitcast(builder.gep(start, [offset]), fields.data.type)

    return types.CPointer(array.dtype)(array, types.intp), emit


@intrinsic
def load(typing: Any, start: Any, index: Any) -> Any:
    """The vector `start[index : index + LANES]`."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        return builder.load(vector_address(builder, *arguments), align=4)

    return vector(start, types.intp), emit


@intrinsic
def store(typing: Any, start: Any, index: Any, value: Any) -> Any:
    """`start[index : index + LANES] = value`."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], vector_address(builder, *arguments[:2]), align=4)

    return types.void(start, types.intp, vector), emit


@intrinsic
def store_integers(typing: Any, start: Any, index: Any, value: Any) -> Any:
    """`start[index : index + LANES] = value` for int32 memory. The values must fit."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        integers = builder.fptosi(arguments[2], INTEGERS)
        place = builder.gep(arguments[0], [arguments[1]])
        builder.store(integers, builder.bitcast(place, integers.type.as_pointer()), align=4)

    return types.void(start, types.intp, vector), emit


def _run_network(network: Any, context: Any, builder: ir.IRBuilder, signature: Any, tuples: Any) -> ir.Value:
    def exchange(a: ir.Value, b: ir.Value) -> tuple[ir.Value, ir.Value]:
        if not SORTS_INTEGERS:
            return _pick("<", builder, a, b), _pick(">", builder, a, b)
        a, b = builder.bitcast(a, INTEGERS), builder.bitcast(b, INTEGERS)
        smaller, larger = (builder.select(builder.icmp_signed(order, a, b), a, b) for order in "<>")
        return builder.bitcast(smaller, FLOATS), builder.bitcast(larger, FLOATS)

    ordered = network(*(cgutils.unpack_tuple(builder, values) for values in tuples), exchange)
    return context.make_tuple(builder, signature.return_type, ordered)


@intrinsic
def sort(typing: Any, values: Any) -> Any:
    """Sort a tuple of `sortable` vectors, lane by lane."""
    return values(values), partial(_run_network, networks.sort)


@intrinsic
def merge(typing: Any, first: Any, second: Any) -> Any:
    """Merge two sorted tuples of vectors, lane by lane."""
    return types.UniTuple(vector, len(first) + len(second))(first, second), partial(_run_network, networks.merge)
