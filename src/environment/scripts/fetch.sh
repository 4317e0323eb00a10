# shellcheck shell=sh disable=SC2154
# Locks or installs requirements: fetch.sh lock|install|install-wheels [uv options].
# This runs in the cell's own environment, where a requirement that is an sdist must be built.
set -eu
wg_scripts=${0%/*}
# shellcheck source=src/environment/scripts/common.sh
. "$wg_scripts/common.sh"
# shellcheck source=src/environment/scripts/toolchain.sh
. "$wg_scripts/toolchain.sh"
use_python
use_toolchain

export UV_CACHE_DIR="$wg_uv_cache/cache" UV_PYTHON_DOWNLOADS=never UV_NO_PROGRESS=1
wg_action=$1
shift
set -- --python "$VIRTUAL_ENV/bin/python" "$@"
cd "$wg_scripts"
if [ "$wg_action" = lock ]; then
  # An older uv has no such option, and goes by the specifiers in pyproject.toml.
  if "$wg_uv" pip compile --help | grep -q -e --prerelease-package; then
    for wg_name in $wg_prereleases; do set -- "$@" "--prerelease-package=$wg_name=allow"; done
  fi
  for wg_name in $wg_at_hand; do set -- "$@" "--no-emit-package=$wg_name"; done
  # uv keeps the versions that it finds in its output file, where they fit.
  cp preferences.txt "$wg_job/state/lock"
  exec "$wg_uv" pip compile --generate-hashes --no-header --no-annotate "$@" pyproject.toml \
    --output-file "$wg_job/state/lock" >/dev/null 2>"$wg_job/state/errors"
fi
if [ "$wg_layout" = prefix ]; then
  # As in a virtual environment, or some Pythons would get a second site-packages.
  mkdir "$wg_target/lib"
  ln -s lib "$wg_target/lib64"
fi
set -- pip install --no-deps --no-sources "--$wg_layout" "$wg_target" "$@" -r requirements.txt
[ "$wg_action" = install-wheels ] || exec "$wg_uv" "$@"
# A failure here is not the last word, and stays out of the log.
"$wg_uv" "$@" --only-binary :all: 2>"$wg_job/state/said"
cat "$wg_job/state/said"
