"""A hint to the processor, which numba does not offer.

With thousands of workers their table outgrows the cache, and a pass over the votes mostly waits for memory.
Asking for rows a little ahead makes it several times quicker.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bayescrowd.numerics.arrays import Floats, Ints
from bayescrowd.numerics.kernels import inlined

VOTES_AHEAD = 24


def _typed_hint(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        # For reading, to be kept close, of data.
        builder.call(function, [pointer, number(0), number(3), number(1)])
        return context.get_dummy_value()

    return types.void(types.uintp), generate


_hint = intrinsic(_typed_hint)


@inlined
def prefetch(table: Floats, answer: Ints, vote: int) -> None:
    """Start loading the row that a later vote will need."""
    row = answer[min(vote + VOTES_AHEAD, len(answer) - 1)]
    start = table.ctypes.data + row * table.strides[0]
    # Four hints cover a short row, and cost less than a loop. The processor follows a long one by itself.
    third = (table.strides[0] - 1) // 3
    _hint(start)
    _hint(start + third)
    _hint(start + 2 * third)
    _hint(start + 3 * third)
