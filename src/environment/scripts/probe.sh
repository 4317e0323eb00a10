# shellcheck shell=sh disable=SC2154
# Reports the cell's tools that an image or the host has: "role version details", a line each.
set -eu
wg_scripts=${0%/*}
# shellcheck source=src/environment/scripts/common.sh
. "$wg_scripts/common.sh"

describe() { "$@" 2>&1 | tr '\n' ' '; }

{
  wg_path=$(find_python)
  [ -z "$wg_path" ] || echo "python $wg_python_version $(describe "$wg_path" -VV)"
  wg_path=$(find_compiler)
  [ -z "$wg_path" ] || echo "compiler $wg_compiler_family $(describe "$wg_path" --version)"
  wg_path=
  [ "$wg_accel_kind" = cpu ] || wg_path=$(find_toolkit)
  if [ -n "$wg_path" ]; then
    printf 'accel %s ' "$(toolkit_version_of "$wg_path")"
    describe "$wg_path/bin/nvcc" --version
    describe cat "$wg_path/.info/version"
    echo
  fi
  echo "libc $(describe getconf GNU_LIBC_VERSION)"
} >"$wg_job/state/tools"
