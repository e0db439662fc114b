#!/usr/bin/env bash
# The head of the stand-in .run file. Like CANN's, it ignores unknown options, leaves paths
# unquoted, obeys a stale ASCEND_CUSTOM_OPP_PATH, and merges over an earlier install.
# shellcheck disable=SC2086

root=${ASCEND_CUSTOM_OPP_PATH:-$ASCEND_OPP_PATH}
for option; do
  [[ $option == --install-path=* ]] && root=${option#*=}
done
if [[ ${STAND_IN_FAULT:-} == unpack || $root != /* ]] || ! { [ -d $root ] || mkdir $root; }; then
  echo "[ERROR] cannot install in $root"
  exit 1
fi

sed '1,/^exit 0$/d' "$0" | base64 -d | tar -C $root -xz
for vendor in "$root"/vendors/*; do
  mkdir -p $vendor/bin
  echo "export ASCEND_CUSTOM_OPP_PATH=$vendor:\$ASCEND_CUSTOM_OPP_PATH" >$vendor/bin/set_env.bash
  [[ ${STAND_IN_FAULT:-} == unpack_partly ]] && rm -r $vendor/op_impl/ai_core/tbe/op_tiling/lib
  chmod -R o-rwx,a-w $vendor
done
echo SUCCESS
exit 0
