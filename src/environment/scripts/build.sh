# shellcheck shell=sh disable=SC2154
# Builds one cell. The arguments go to backend.py.
set -eu
wg_scripts=${0%/*}
# shellcheck source=src/environment/scripts/common.sh
. "$wg_scripts/common.sh"
# shellcheck source=src/environment/scripts/toolchain.sh
. "$wg_scripts/toolchain.sh"

stage() {
  echo "$1" >"$wg_job/state/stage"
  say "$1"
}

hook() {
  stage "build.$1"
  /bin/sh -e "$wg_scripts/$1.hook"
}

use_python
use_libraries
use_toolchain
cd "$WHEELGRID_PROJECT/$wg_package"

if [ -f "$wg_scripts/before.hook" ]; then
  hook before
  use_toolchain
fi
check_toolchain
if [ -n "$wg_repair_layer" ]; then use_repair_tools; fi
if [ -f "$wg_scripts/command.hook" ]; then
  hook command
else
  stage "the build backend"
  # A process each, as pip does it: backends keep state between calls.
  python "$wg_scripts/backend.py" requirements "$wg_job/state/requirements" "$@"
  python "$wg_scripts/backend.py" wheel "$WHEELGRID_OUT" "$@"
fi
if [ -f "$wg_scripts/after.hook" ]; then hook after; fi
python "$wg_scripts/torch_facts.py" >"$wg_job/state/torch"
