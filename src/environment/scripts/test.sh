# shellcheck shell=sh disable=SC2154
# Tests one cell. The arguments are the wheels to install.
set -eu
wg_scripts=${0%/*}
# shellcheck source=src/environment/scripts/common.sh
. "$wg_scripts/common.sh"
# shellcheck source=src/environment/scripts/toolchain.sh
. "$wg_scripts/toolchain.sh"

wg_root_path=$wg_root_path:/opt/wheelgrid/driver/bin
use_python
use_libraries
if [ -n "$wg_sdk_layer" ]; then
  export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$wg_sdk_layer/lib"
fi
use_toolchain
# Away from the source, which would be imported in place of the wheel.
mkdir "$wg_job/test"
cd "$wg_job/test"

if [ $# -gt 0 ]; then
  stage "installing the wheels"
  "$wg_uv" pip install --no-config --no-cache --no-index --no-deps --no-progress \
    --python "$VIRTUAL_ENV/bin/python" "$@"
fi
if [ -f "$wg_scripts/before.hook" ]; then
  hook test before
  use_toolchain
fi
hook test command
