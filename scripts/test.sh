#!/usr/bin/env bash
# Sets up .venv and the system tools that the tests use, then runs the whole suite.
# Arguments go to pytest, with paths relative to the repository: scripts/test.sh tests/ops -k fmod
# --quick leaves out the slow tests, which tests/support/schedule.py lists.
# --extended runs those that the suite leaves out: sanitizers, clang, QEMU, two workers, published
# models and MindSpore 2.7, which it installs into .venv/models and .venv/oldest.
set -euo pipefail

# shellcheck source=scripts/environment.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/environment.sh"

# The other architecture's CPU kernel is cross-compiled and runs under QEMU.
other=aarch64
[[ $(uname -m) != aarch64 ]] || other=x86_64
require_programs g++=g++ cmake=cmake make=make ccache=ccache clang++=clang \
  "$other-linux-gnu-g++=g++-${other/_/-}-linux-gnu" "qemu-$other=qemu-user" ||
  echo "Going on without them; the tests that need them will be skipped or will fail." >&2

prepare_environment test
if [[ " $* " == *" --extended "* ]]; then
  prepare_models_environment "$venv/models"
  prepare_oldest_mindspore "$venv/oldest"
fi
cd "$repository"
exec python -m pytest -n 2 --dist loadfile --no-loadscope-reorder "$@"
