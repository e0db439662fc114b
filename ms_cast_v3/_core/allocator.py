"""The C library's allocator, which keeps freed memory that Python and MindSpore cannot use."""

import ctypes


def return_freed_memory() -> None:
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # Only glibc has it.
        trim(0)
