"""Lets a kernel read Python objects through the calls of CPython's stable interface.

Each object is an address, which the kernel's caller keeps alive.
"""

from typing import Annotated, Any

from numba import types
from numba.extending import NativeValue, models, register_model, unbox


class _BorrowedType(types.Opaque):
    """numba's type for a Python object that a kernel only passes on."""


register_model(_BorrowedType)(models.OpaqueModel)
unbox(_BorrowedType)(lambda _, value, __: NativeValue(value))

_OBJECT, _WORD = _BorrowedType("Borrowed"), types.intp
Borrowed = Annotated[Any, _OBJECT]


def _python(name: str, result: Any, *arguments: Any) -> Any:
    return types.ExternalFunction(name, result(*arguments))


tuple_length = _python("PyTuple_Size", _WORD, _OBJECT)
tuple_item = _python("PyTuple_GetItem", _WORD, _OBJECT, _WORD)
# These two give 0 for anything but a dict, and never raise.
next_dict_item = _python("PyDict_Next", types.intc, _OBJECT, _WORD, _WORD, _WORD)
dict_value = _python("PyDict_GetItem", _WORD, _OBJECT, _WORD)
as_float = _python("PyFloat_AsDouble", types.float64, _WORD)
error_raised = _python("PyErr_Occurred", _WORD)
clear_error = _python("PyErr_Clear", types.none)
