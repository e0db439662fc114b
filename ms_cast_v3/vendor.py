"""The first release's name for `ms_cast_v3.ascend`. Both names give the very same modules."""

import sys

from .ascend import (
    VendorError,
    activate,
    activation,
    archive,
    build,
    chips,
    errors,
    expose,
    locations,
    manifest,
    prerequisites,
    products,
    project,
    seal,
    sources,
    state,
    steps,
    store,
    toolkit,
)

__all__ = ["VendorError", "activate", "expose", "seal"]

# As `os` does for `os.path`, so that `import ms_cast_v3.vendor.chips` works.
for _module in (
    *(activation, archive, build, chips, errors, locations, manifest, prerequisites),
    *(products, project, sources, state, steps, store, toolkit),
):
    sys.modules[__name__ + _module.__name__.removeprefix(f"{__package__}.ascend")] = _module
