"""`python -m ms_cast_v3` is `ms-cast-v3`."""

import sys

from .cli import main

sys.exit(main())
