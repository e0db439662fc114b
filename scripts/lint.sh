#!/usr/bin/env bash
# Sets up .venv, then runs every formatter and static check. Changes no source file.
set -euo pipefail

# shellcheck source=scripts/environment.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/environment.sh"

prepare_environment test,examples,lint
cd "$repository"
python scripts/generate_table.py --check
ruff check .
ruff format --check .
mypy
git ls-files -z '*.c' '*.cpp' '*.h' | xargs -0 clang-format --dry-run --Werror
git grep -lzE '^(#!.*\b(ba)?sh\b|# shellcheck shell=)' -- ':!*.py' ':!*.md' | xargs -0 shellcheck -x
