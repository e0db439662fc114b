#!/usr/bin/env bash
# Runs a command with MindSpore's Ascend target, and aclnn, on a simulated chip:
#   scripts/on_simulator.sh [--soc ascend310p|ascend910b] [--cann-{fmod,cast}-names] COMMAND...
# The first run builds the simulator with g++; later runs find it in build/simulator, or in
# $MS_CAST_V3_SIMULATOR_CACHE.
set -euo pipefail

repository=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")

# The stand-ins are fitted to the MindSpore that the command will load, so a Python that lies
# beside the command, as in an environment that is not activated, comes before the one on PATH.
candidates=("${PYTHON:-}")
for argument in "$@"; do
  case $argument in
    -* | ascend[0-9]*) ;;
    *)
      if program=$(type -P -- "$argument"); then candidates+=("$(dirname "$program")/python3"); fi
      break
      ;;
  esac
done
candidates+=(python3 python "$repository/.venv/bin/python")

probe='import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, ["mindspore", "yaml"])))'
launch='import sys; sys.path.insert(0, sys.argv.pop(1)); from simulator.cann import command
sys.exit(command.main())'
for python in "${candidates[@]}"; do
  if [[ -n $python ]] && "$python" -c "$probe" 2>/dev/null; then
    exec "$python" -c "$launch" "$repository" "$@"
  fi
done
echo "on_simulator.sh: found no Python with ms_cast_v3's dependencies;" \
  "activate the environment that has the package, or set PYTHON" >&2
exit 1
