"""A reading's values, from its dict straight into the bank.

Picking and packing them in Python takes as long as the search. These calls are all of CPython's
stable interface, and each object is an address that the caller keeps alive.
"""

from typing import Annotated, Any

import numpy as np
from numba import types
from numba.extending import NativeValue, models, register_model, unbox

from stream_skel.jit.compiling import inner
from stream_skel.skeleton.bank import Bank


class _BorrowedType(types.Opaque):
    """numba's type for a Python object that a kernel only passes on."""


register_model(_BorrowedType)(models.OpaqueModel)
unbox(_BorrowedType)(lambda _, value, __: NativeValue(value))

_OBJECT, _WORD = _BorrowedType("Borrowed"), types.intp
Borrowed = Annotated[Any, _OBJECT]


def _python(name: str, result: Any, *arguments: Any) -> Any:
    return types.ExternalFunction(name, result(*arguments))


_length = _python("PyTuple_Size", _WORD, _OBJECT)
_element = _python("PyTuple_GetItem", _WORD, _OBJECT, _WORD)
_next_item = _python("PyDict_Next", types.intc, _OBJECT, _WORD, _WORD, _WORD)  # 0 unless a dict
_look_up = _python("PyDict_GetItem", _WORD, _OBJECT, _WORD)  # likewise, and it never raises
_as_float = _python("PyFloat_AsDouble", types.float64, _WORD)
_raised = _python("PyErr_Occurred", _WORD)
_forgive = _python("PyErr_Clear", types.none)


@inner
def gather(bank: Bank, reading: Borrowed, keys: Borrowed) -> bool:
    """Put the value of `keys[j]` in `bank.gathered[bank.columns[j]]`, for each of the features.

    False unless `reading` is a dict with a number for each. It is quickest if the dict has these
    very key objects, in this order.
    """
    if _length(keys) != bank.head.features:
        return False
    cursor = bank.cursor  # a position, a key and a value
    at = np.intp(cursor.ctypes.data)
    cursor[0] = 0
    for j in range(bank.head.features):
        key = _element(keys, j)
        in_step = _next_item(reading, at, at + 8, at + 16) and cursor[1] == key
        value = cursor[2] if in_step else _look_up(reading, key)
        if not value:
            return False
        number = _as_float(value)
        if number == -1.0 and _raised():
            _forgive()
            return False
        bank.gathered[bank.columns[j]] = number
    return True
