# shellcheck shell=bash
# Sourced by demo.sh, lint.sh and test.sh: installs system packages, and this checkout into .venv.
# Set PYTHON to choose the interpreter, and VENV to put the environment somewhere else.

repository=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
venv=${VENV:-$repository/.venv}

fail() {
  echo "error: $*" >&2
  exit 1
}

# Installs Debian packages if this user can. Otherwise says how to, and returns 1.
install_packages() {
  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
    echo "Missing system packages. On Debian or Ubuntu: sudo apt-get install $*" >&2
    return 1
  fi
  echo "Installing system packages: $*" >&2
  apt-get update -qq >&2 || true # One unreachable source need not stop the install.
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# Takes PROGRAM=PACKAGE words, and installs the packages whose programs are missing.
require_programs() {
  local pair missing=()
  for pair in "$@"; do
    command -v "${pair%%=*}" >/dev/null || missing+=("${pair#*=}")
  done
  ((${#missing[@]} == 0)) || install_packages "${missing[@]}"
}

find_python() {
  local candidate candidates=(python3 python3.12 python3.11 python3.10)
  [[ -z ${PYTHON:-} ]] || candidates=("$PYTHON")
  for candidate in "${candidates[@]}"; do
    if "$candidate" -c 'import sys; sys.exit(not (3, 10) <= sys.version_info < (3, 13))' 2>/dev/null
    then
      echo "$candidate"
      return
    fi
  done
  return 1
}

create_venv() {
  local python
  find_python >/dev/null || require_programs python3=python3 || true
  python=$(find_python) || fail "MindSpore 2.10 needs Python 3.10 to 3.12; install one, or set PYTHON to it"
  if ! "$python" -c 'import ensurepip' 2>/dev/null; then
    install_packages "$("$python" -c 'import sys; print("python3.%d-venv" % sys.version_info[1])')" ||
      fail "$python cannot create a virtual environment"
  fi
  "$python" -m venv "$venv"
}

# Activates the environment, with the package and the given extras installed and up to date.
prepare_environment() {
  local extras=$1 extra fingerprint current=true
  require_programs g++=g++ || [[ -n ${CXX:-} ]] || fail "the CPU kernels need a C++ compiler"
  "$venv/bin/python" -m pip --version >/dev/null 2>&1 || create_venv
  export VIRTUAL_ENV=$venv PATH=$venv/bin:$PATH

  fingerprint=$(cd "$repository" && {
    pwd
    find pyproject.toml setup.py op_cpu op_kernel/op_*.h op_proto/*.h -type f ! -name '*.pyc' \
      -exec sha256sum {} + | sort
  } | sha256sum)
  # Each extra has a stamp of its own, since every install compiles the library again.
  for extra in package ${extras//,/ }; do
    grep -qsxF "$fingerprint" "$venv/.installed-$extra" || current=false
  done
  if [[ ! -f $repository/ms_cast_v3/libms_cast_v3_cpu.so || $current == false ]]; then
    echo "Installing ms_cast_v3${extras:+[$extras]} into $venv; the first time takes a few minutes" >&2
    # The stamps of other extras speak for a library that is about to be replaced.
    grep -LsxF "$fingerprint" "$venv"/.installed-* | xargs -r -d '\n' rm -f || true
    python -m pip install --quiet --disable-pip-version-check 'pip>=21.3' >&2
    python -m pip install --quiet --disable-pip-version-check --editable "$repository${extras:+[$extras]}" >&2
    for extra in package ${extras//,/ }; do echo "$fingerprint" >"$venv/.installed-$extra"; done
  fi
}

# Makes the environment of tests/models/, whose libraries pin releases of their own. It sees the
# active environment's packages behind its own, so MindSpore is installed only once.
prepare_models_environment() {
  local models=$1 lists=$repository/tests/models fingerprint
  local packages='import sysconfig; print(sysconfig.get_path("purelib"))'
  local install=("$models/bin/python" -m pip install --quiet --disable-pip-version-check)
  fingerprint=$(cat "$lists/requirements.txt" "$lists/libraries.txt" | sha256sum)
  ! grep -qsxF "$fingerprint" "$models/.installed" || return 0
  echo "Installing mindone and PyTorch into $models; the first time takes a few minutes" >&2
  python -m venv --without-pip "$models"
  python -c 'import sys; print(f"import site; site.addsitedir({sys.argv[1]!r})")' \
    "$(python -c "$packages")" >"$("$models/bin/python" -c "$packages")/outer.pth"
  "${install[@]}" --no-compile --requirement "$lists/requirements.txt" >&2
  "${install[@]}" --no-compile --no-deps --requirement "$lists/libraries.txt" >&2
  echo "$fingerprint" >"$models/.installed"
}

# Puts the oldest MindSpore that the package accepts into a folder, for PYTHONPATH.
prepare_oldest_mindspore() {
  [[ ! -f $1/.installed ]] || return 0
  echo "Installing MindSpore 2.7.0 into $1" >&2
  python -m pip install --quiet --disable-pip-version-check --no-compile --no-deps --upgrade \
    --target "$1" mindspore==2.7.0 >&2
  touch "$1/.installed"
}
