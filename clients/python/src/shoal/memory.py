"""Arrays for batches, on memory that earlier batches are done with.

Memory that goes back to the kernel has to be faulted in again, which costs more than filling it.
"""

import collections
import math
import weakref

import numpy as np

from shoal.spec import Floats

_KEPT_BYTES = 31 << 20


def keep_freed_memory() -> None:
    """glibc keeps freed blocks as large as the largest, up to 32 MiB, that it has ever freed."""
    np.empty(_KEPT_BYTES, np.uint8)


class Arrays:
    """Gives empty arrays of one shape, and takes a large one back when its last view goes."""

    def __init__(self, shape: tuple[int, ...]):
        self._shape = shape
        self._size = math.prod(shape)
        self._spare: collections.deque[Floats] = collections.deque(maxlen=2)

    def take(self) -> Floats:
        if 4 * self._size <= _KEPT_BYTES:
            return np.empty(self._shape, np.float32)
        memory = self._spare.pop() if self._spare else np.empty(self._size, np.float32)
        # NumPy makes views hold the array that owns their memory. A buffer stops it at this one.
        flat = np.frombuffer(memory.data, np.float32)
        weakref.finalize(flat, self._spare.append, memory)
        return flat.reshape(self._shape)
