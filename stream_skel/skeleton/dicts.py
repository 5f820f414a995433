"""A reading's values, from its dict straight into the bank.

Picking and packing them in Python would take as long as the search.
"""

import numpy as np

from stream_skel.jit import objects
from stream_skel.jit.compiling import inner
from stream_skel.jit.objects import Borrowed
from stream_skel.skeleton.bank import Bank


@inner
def gather(bank: Bank, reading: Borrowed, keys: Borrowed) -> bool:
    """Put the value of `keys[j]` in `bank.gathered[bank.columns[j]]`, for each of the features.

    False unless `reading` is a dict with a number for each. It is quickest if the dict has these
    very key objects, in this order.
    """
    if objects.tuple_length(keys) != bank.head.features:
        return False
    cursor = bank.cursor  # a position, a key and a value
    cursor[0], at, word = 0, np.intp(cursor.ctypes.data), cursor.itemsize
    for j in range(bank.head.features):
        key = objects.tuple_item(keys, j)
        in_step = objects.next_dict_item(reading, at, at + word, at + 2 * word) and cursor[1] == key
        value = cursor[2] if in_step else objects.dict_value(reading, key)
        if not value:
            return False
        number = objects.as_float(value)
        if number == -1.0 and objects.error_raised():
            objects.clear_error()
            return False
        bank.gathered[bank.columns[j]] = number
    return True
