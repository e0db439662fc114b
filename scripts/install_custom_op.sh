#!/usr/bin/env bash
# Builds and installs the Ascend operators with your CANN toolkit: `ms-cast-v3 install`, run from
# this checkout. It needs Python 3.9 with PyYAML, but neither MindSpore nor an installed ms_cast_v3.
# Set PYTHON to choose the interpreter. --help lists the options.
set -euo pipefail

repository=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
probe='import sys, yaml; sys.exit(sys.version_info < (3, 9))'
# The path is set in Python, not through PYTHONPATH, which CANN's compiler would inherit.
program='import sys
sys.path[0] = sys.argv[1]
from ms_cast_v3.cli import main
sys.exit(main(["install", *sys.argv[2:]]))'

for python in "${PYTHON:-python3}" "${PYTHON:-$repository/.venv/bin/python}"; do
  if "$python" -c "$probe" 2>/dev/null; then
    exec "$python" -B -c "$program" "$repository" "$@"
  fi
done

echo "error: ${PYTHON:-python3} is not Python 3.9 or later with PyYAML, which CANN needs too." >&2
echo "Fix: ${PYTHON:-python3} -m pip install pyyaml, or set PYTHON to another interpreter" >&2
exit 1
