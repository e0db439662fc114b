#!/usr/bin/env bash
# Sets up .venv, then casts a model's bfloat16 weights in MindSpore, beside ops.cast:
#   scripts/demo.sh [SAFETENSORS_FILE | MODEL_FOLDER | MODEL_NAME] [--to TYPE]
set -euo pipefail

# shellcheck source=scripts/environment.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/environment.sh"

prepare_environment examples
exec python "$repository/examples/cast_weights.py" "$@"
