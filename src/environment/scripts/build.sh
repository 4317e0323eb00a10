# shellcheck shell=sh disable=SC2154
# Builds one cell. The arguments go to backend.py.
set -eu
wg_scripts=${0%/*}
# shellcheck source=src/environment/scripts/common.sh
. "$wg_scripts/common.sh"
# shellcheck source=src/environment/scripts/toolchain.sh
. "$wg_scripts/toolchain.sh"
# shellcheck source=src/environment/scripts/cache.sh
. "$wg_scripts/cache.sh"

# ninja reads no variable for its job count, and meson-python gives it none.
bound_ninja() {
  rm -f "$wg_job/bin/ninja"
  hash -r
  wg_ninja=$(command -v ninja) || return 0
  shim ninja "$wg_ninja" -j "$MAX_JOBS"
}

use_python
use_libraries
use_toolchain
cd "$WHEELGRID_PROJECT/$wg_package"

if [ -f "$wg_scripts/before.hook" ]; then
  bound_ninja
  # In an image this hook may replace the compilers.
  if [ -z "$wg_in_image" ]; then use_compiler_cache; fi
  hook build before
  rm -rf "$wg_cache"
  use_toolchain
fi
check_toolchain
use_compiler_cache
bound_ninja
if [ -n "$wg_repair_layer" ]; then use_repair_tools; fi
if [ -f "$wg_scripts/command.hook" ]; then
  hook build command
else
  stage "the build backend"
  # scikit-build-core would build in a folder with a random name, which no cached result has.
  if ! printf '%s\n' "$@" | grep -qs build-dir - pyproject.toml; then
    export SKBUILD_BUILD_DIR="${SKBUILD_BUILD_DIR:-$wg_job/cmake}"
  fi
  # A process each, as pip does it: backends keep state between calls.
  python "$wg_scripts/backend.py" requirements "$wg_job/state/requirements" "$@"
  python "$wg_scripts/backend.py" wheel "$WHEELGRID_OUT" "$@"
fi
if [ -f "$wg_scripts/after.hook" ]; then hook build after; fi
python "$wg_scripts/torch_facts.py" >"$wg_job/state/torch"
