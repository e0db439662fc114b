"""The CANN vendor package that holds the Ascend operators: building, installing and finding it.

Internal; users reach it through `ms-cast-v3 install`. Nothing here imports MindSpore.
"""

from .activation import activate, expose
from .errors import VendorError
from .manifest import seal

__all__ = ["VendorError", "activate", "expose", "seal"]
