# shellcheck shell=bash
# Shared by the scripts. Sourcing it moves to the root of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit
# What the scripts fetch lies here, and wheelgrid looks here too.
tools=$PWD/build/tools
export PATH="$tools/bin:$PATH:/usr/sbin:/sbin"

say() { printf '==> %s\n' "$*" >&2; }
have() { command -v "$1" >/dev/null; }

die() {
  printf 'error: %s\n' "$1" >&2
  [ -z "${2:-}" ] || printf 'hint: %s\n' "$2" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif have sudo; then
    sudo "$@"
  else
    die "this needs root, and there is no sudo" "run as root: $*"
  fi
}

is_installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

refresh_package_lists() {
  [ -n "${lists_are_fresh:-}" ] || as_root apt-get update -qq
  lists_are_fresh=yes
}

# Installs those of the packages that are missing, so that a prepared machine needs no root.
install_packages() {
  have dpkg-query || die "this is not Debian or Ubuntu" "install the like of these yourself: $*"
  local package missing=()
  for package; do is_installed "$package" || missing+=("$package"); done
  [ ${#missing[@]} -gt 0 ] || return 0
  say "installing ${missing[*]}"
  refresh_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# conda_prefix FOLDER ARGUMENT...: a conda-forge prefix, sharing wheelgrid's downloads.
conda_prefix() {
  local root=${WHEELGRID_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/wheelgrid}/downloads/wheelgrid-conda
  [ -e "$root" ] || { mkdir -p "$root" && touch "$root/.made-by-wheelgrid"; }
  MAMBA_ROOT_PREFIX=$root CONDA_PKGS_DIRS=$root/pkgs MAMBA_REGISTER_ENVS=false \
    flock "$root.lock" micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@" ||
    die "micromamba could not install ${*:2}" "check the network, and that conda-forge has these"
}

# python_tools NAME REQUIREMENT...: a virtual environment at build/tools/NAME.
python_tools() (
  venv=$tools/$1
  shift
  mkdir -p "$tools"
  exec 9>"$venv.lock"
  flock 9
  [ "$(cat "$venv/installed" 2>/dev/null)" != "$*" ] || exit 0
  install_packages python3-venv
  say "installing $*"
  /usr/bin/python3 -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet "$@"
  echo "$*" >"$venv/installed"
)
