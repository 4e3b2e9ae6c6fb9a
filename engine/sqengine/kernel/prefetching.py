"""The processor's prefetch hint, which numba does not offer."""

from functools import cache
from typing import Any

from numpy.typing import NDArray


def prefetch(column: NDArray[Any], index: int) -> None:
    """Hint that this element may be read soon. Uncompiled it does nothing, and any index is harmless."""


@cache
def register() -> None:
    """Give `prefetch` its meaning in compiled code."""
    from llvmlite import ir
    from numba import void
    from numba.extending import intrinsic, overload

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(start, [arguments[1]]), ir.IntType(8).as_pointer())
        word = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", fnty=shape)
        builder.call(hint, [address, word(0), word(3), word(1)])  # a read, to keep in every cache, of data

    native = intrinsic(lambda _, column, index: (void(column, index), emit))

    def compiled(column: Any, index: Any) -> Any:
        return lambda column, index: native(column, index)

    overload(prefetch, jit_options={"_nrt": False, "forceinline": True}, strict=False)(compiled)
