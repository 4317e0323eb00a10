# shellcheck shell=sh disable=SC2154
# The start of every job. The wg_ variables come from settings.sh, which wheelgrid writes.

# shellcheck source=/dev/null
. "$wg_scripts/settings.sh"

export HOME="$wg_job/home" TZ=UTC PYTHONHASHSEED=0 PYTHONUNBUFFERED=1
export LANG="${LANG:-C.UTF-8}"
umask 022
for wg_name in ${wg_host_variables:-}; do
  eval "export $wg_name=\"\$WHEELGRID_HOST_$wg_name\"; unset WHEELGRID_HOST_$wg_name"
done
PATH=${PATH:-/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin}
# shellcheck disable=SC2034 # For toolchain.sh.
wg_root_path=$PATH

say() { printf '==> %s\n' "$*"; }

stage() {
  echo "$1" >"$wg_job/state/stage"
  say "$1"
}

# hook TABLE NAME
hook() {
  stage "$1.$2"
  /bin/sh -e "$wg_scripts/$2.hook"
}

# Ends the job with a cause and a hint, as a fault of the toolchain and not of the project.
refuse() {
  printf '%s\n%s\n' "$1" "$2" >"$wg_job/state/toolchain-fault"
  exit 1
}

quote() { printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }

# shim NAME COMMAND...: makes NAME, first on PATH, run COMMAND with its own arguments added.
shim() {
  wg_file=$wg_job/bin/$1
  shift
  shim_at "$wg_file" "$@"
}

shim_at() {
  wg_file=$1
  shift
  {
    printf '#!/bin/sh\nexec'
    for wg_word; do printf ' %s' "$(quote "$wg_word")"; done
    printf ' "$@"\n'
  } >"$wg_file"
  chmod +x "$wg_file"
}

# shellcheck source=src/environment/scripts/discover.sh
. "$wg_scripts/discover.sh"
