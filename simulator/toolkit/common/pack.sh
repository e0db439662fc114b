#!/usr/bin/env bash
# Stands in for CPack and makeself: pack.sh STAGING_FOLDER RUN_FILE.
set -eu

case ${STAND_IN_FAULT:-} in
  pack)
    echo "pack error: an injected fault" >&2
    exit 1
    ;;
  pack_nothing) exit 0 ;;
esac
{
  cat "$(dirname "$0")/install.sh"
  tar -C "$1" -cz vendors | base64
} >"$2"
