# shellcheck shell=sh disable=SC2154
# A shell where build.sh would start. The arguments go to backend.py.
set -eu
wg_scripts=${0%/*}
# shellcheck source=src/environment/scripts/common.sh
. "$wg_scripts/common.sh"
# shellcheck source=src/environment/scripts/toolchain.sh
. "$wg_scripts/toolchain.sh"

use_python
use_libraries
use_toolchain
cd "$WHEELGRID_PROJECT/$wg_package"
# A failed tree has what the hook wrote, but not what it installed in an image.
if [ -f "$wg_scripts/before.hook" ] && { [ -z "$wg_is_failed_tree" ] || [ -n "$wg_in_image" ]; }; then
  hook build before >&2 || say "build.before failed" >&2
  use_toolchain
fi
if [ -f "$wg_scripts/command.hook" ]; then
  shim wheelgrid-build /bin/sh -e "$wg_scripts/command.hook"
else
  shim wheelgrid-build python "$wg_scripts/backend.py" wheel "$WHEELGRID_OUT" "$@"
fi
# What the failed build configured may call these.
mkdir -p "$wg_job/cache"
for wg_kind in gcc clang nvcc; do shim_at "$wg_job/cache/launch-$wg_kind" env; done

[ -z "$wg_command" ] || exec /bin/sh -c "$wg_command"
export TERM="$wg_terminal" PS1='wheelgrid:$PWD$ '
if command -v bash >/dev/null; then exec bash --norc; fi
exec /bin/sh
