"""Where pickles of format version 1 look for `Choice`."""

from ..public import formerly_here

__getattr__ = formerly_here("Choice")
