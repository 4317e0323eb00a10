# shellcheck shell=sh disable=SC2154
# Puts the cell's Python, compiler and GPU toolkit in force, and checks that they are the cell's.

# A writable environment of this job alone, which sees a build's shared, read-only requirements.
# Those of a test are in it already.
use_python() {
  mkdir -p "$wg_job/bin"
  if [ -n "$wg_emulated" ]; then emulate_target; fi
  wg_python=$wg_python_layer/bin/python
  [ -n "$wg_python_layer" ] || wg_python=$(find_python)
  [ -n "$wg_python" ] ||
    refuse "there is no Python $wg_python_version with headers here" \
      'set build.toolchain.python = "conda"'
  # conda's pip and an image's packages are in the key; the host's are not.
  "$wg_python" -m venv --without-pip ${wg_python_layer:+--system-site-packages} \
    ${wg_in_image:+--system-site-packages} "$wg_job/venv" ||
    refuse "Python $wg_python_version does not run here" "see the log"
  export VIRTUAL_ENV="$wg_job/venv"
  for wg_site in "$VIRTUAL_ENV"/lib/python*/site-packages; do
    [ -n "$wg_requirements" ] || break
    echo 'import site, sys; site.addsitedir(sys.prefix + "/requirements")' >"$wg_site/wheelgrid.pth"
    ln -s "$wg_requirements" "$VIRTUAL_ENV/requirements"
  done
  shim pip "$VIRTUAL_ENV/bin/python" -m pip
}

# Only the target's own programs run under qemu. Build systems take the machine for a native one.
emulate_target() {
  export QEMU_LD_PREFIX="$wg_compiler_layer/$wg_arch-conda-linux-gnu/sysroot"
  export QEMU_SET_ENV="LD_LIBRARY_PATH=$wg_compiler_layer/$wg_arch-conda-linux-gnu/gcc"
  # shellcheck disable=SC2016
  shim uname /bin/sh -c 'real=$1 from=$2 to=$3; shift 3; "$real" "$@" | sed "s/$from/$to/g"' \
    uname "$(command -v uname)" "$(uname -m)" "$wg_arch"
}

use_conda_compiler() {
  wg_triple=$wg_arch-conda-linux-gnu
  wg_tools=$wg_compiler_layer/bin
  wg_runtime=$wg_compiler_layer/$wg_triple/manylinux
  for wg_tool in addr2line ar as c++filt cpp gcc-ar gcc-nm gcc-ranlib ld nm objcopy objdump ranlib \
    readelf size strings strip; do
    ln -sf "$wg_tools/$wg_triple-$wg_tool" "$wg_job/bin/$wg_tool"
  done
  if [ "$wg_compiler_family" = gcc ]; then
    shim cc "$wg_tools/$wg_triple-gcc" "-L$wg_runtime"
    shim c++ "$wg_tools/$wg_triple-g++" "-L$wg_runtime"
    return
  fi
  # From a file, clang takes linker options without warning when it only compiles.
  printf '"%s"\n' "--target=$wg_triple" "--sysroot=$wg_compiler_layer/$wg_triple/sysroot" \
    "--gcc-toolchain=$wg_compiler_layer" "-L$wg_runtime" >"$wg_job/bin/clang.cfg"
  # conda has had two places for gcc's headers, and not every clang looks in both.
  for wg_folder in "$wg_compiler_layer/$wg_triple"/gcc/include/c++ \
    "$wg_compiler_layer/$wg_triple"/include/c++/[0-9]*; do
    [ -d "$wg_folder" ] || continue
    printf '"-stdlib++-isystem%s"\n' "$wg_folder" "$wg_folder/$wg_triple" "$wg_folder/backward"
  done >>"$wg_job/bin/clang.cfg"
  shim cc env CLANG_NO_DEFAULT_CONFIG=1 "$wg_tools/clang" --config "$wg_job/bin/clang.cfg"
  shim c++ env CLANG_NO_DEFAULT_CONFIG=1 "$wg_tools/clang++" --config "$wg_job/bin/clang.cfg"
}

use_system_compiler() {
  wg_cc=$(find_compiler)
  if [ -n "$wg_cc" ]; then
    shim cc "$wg_cc"
    shim c++ "$(cxx_beside "$wg_cc")"
  else
    # A pure wheel needs no compiler; any other must not get the wrong one.
    for wg_tool in cc c++; do
      shim "$wg_tool" /bin/sh -c "echo 'there is no $wg_compiler_family for this cell' >&2; exit 127"
    done
  fi
}

use_compiler() {
  if [ -n "$wg_compiler_layer" ]; then use_conda_compiler; else use_system_compiler; fi
  # nvcc and many makefiles call gcc by name. That too must be the cell's compiler.
  for wg_tool in gcc "$wg_compiler_family"; do
    cp "$wg_job/bin/cc" "$wg_job/bin/$wg_tool"
    cp "$wg_job/bin/c++" "$(cxx_beside "$wg_job/bin/$wg_tool")"
  done
  CC=$wg_job/bin/$wg_compiler_family
  CXX=$(cxx_beside "$CC")
  export CC CXX
  if [ -n "$wg_python_layer" ]; then
    # conda's Python would add an RPATH into its own prefix.
    export LDSHARED="$CC -pthread -shared" LDCXXSHARED="$CXX -pthread -shared"
  fi
}

use_toolkit() {
  wg_toolkit=$wg_sdk_layer
  [ -n "$wg_accel_from_conda" ] || wg_toolkit=$(find_toolkit)
  if [ "$wg_accel_kind" = rocm ]; then
    export ROCM_PATH="$wg_toolkit" ROCM_HOME="$wg_toolkit" HIP_PLATFORM=amd
  else
    export CUDA_HOME="$wg_toolkit" CUDA_PATH="$wg_toolkit" CUDACXX="$wg_toolkit/bin/nvcc"
    export CUDAHOSTCXX="$CXX"
  fi
}

# Runs again after the `before` hook, which may have installed a compiler or a toolkit.
use_toolchain() {
  PATH=$wg_root_path
  if [ -n "$wg_has_compiler" ]; then use_compiler; fi
  wg_toolkit=
  [ "$wg_accel_kind" = cpu ] || use_toolkit
  wg_front=$VIRTUAL_ENV/bin:$wg_job/bin${wg_requirements:+:$wg_requirements/bin}
  [ -z "$wg_toolkit" ] || [ "$wg_toolkit" = /usr ] || wg_front=$wg_front:$wg_toolkit/bin
  [ -n "$wg_emulated" ] || wg_front=$wg_front${wg_sdk_layer:+:$wg_sdk_layer/bin}
  export PATH="$wg_front:$wg_root_path${wg_python_layer:+:$wg_python_layer/bin}"
  # shellcheck source=/dev/null
  . "$wg_scripts/exports.sh"
}

use_libraries() {
  if [ -n "$wg_has_packages" ]; then
    export CPATH="$wg_sdk_layer/include${CPATH:+:$CPATH}"
    export LIBRARY_PATH="$wg_sdk_layer/lib${LIBRARY_PATH:+:$LIBRARY_PATH}"
    export CMAKE_PREFIX_PATH="$wg_sdk_layer${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}"
    export PKG_CONFIG_PATH="$wg_sdk_layer/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
  fi
  if [ "$wg_accel_kind" != cuda ] || [ -z "$wg_accel_from_conda" ]; then return; fi
  # torch's headers include those of cuBLAS and its kin, which come with torch as wheels.
  for wg_folder in "$VIRTUAL_ENV"/requirements/nvidia/*/include \
    "$VIRTUAL_ENV"/lib/python*/site-packages/nvidia/*/include; do
    [ -d "$wg_folder" ] || continue
    export CPLUS_INCLUDE_PATH="${CPLUS_INCLUDE_PATH:+$CPLUS_INCLUDE_PATH:}$wg_folder"
  done
}

# auditwheel looks for the libraries to bundle as the loader would.
use_repair_tools() {
  shim auditwheel "$wg_repair_layer/bin/python" -m auditwheel
  shim patchelf "$wg_repair_layer/bin/patchelf"
  for wg_folder in ${wg_sdk_layer:+"$wg_sdk_layer/lib"} \
    ${wg_compiler_layer:+"$wg_compiler_layer/$wg_arch-conda-linux-gnu/gcc" "$wg_compiler_layer/lib"}; do
    export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$wg_folder"
  done
}

check_compiler() {
  # shellcheck disable=SC2086 # CC may be a launcher and a compiler.
  wg_found=$(compiler_version_of $CC)
  [ ! -x "$CC" ] || wg_found=$(compiler_version_of "$CC")
  say "Python $wg_python_version, ${wg_found:-no compiler}, for $wg_arch"
  wg_wanted="$wg_compiler_family $wg_compiler_major"
  [ "$wg_found" != "$wg_wanted" ] || return 0
  if [ "$wg_compiler_major" = 0 ]; then
    [ "${wg_found% *}" != "$wg_compiler_family" ] || return 0
    [ "$wg_found/$wg_compiler_family/$wg_accel_kind" != /gcc/cpu ] || return 0
    wg_wanted=$wg_compiler_family
    [ "$wg_compiler_max" = 0 ] || wg_wanted="$wg_wanted $wg_compiler_max or older"
  fi
  refuse "the cell needs $wg_wanted, but the job has ${wg_found:-no such compiler}" \
    'install it in build.before, or set build.toolchain.compiler = "conda"; leave CC unset'
}

check_toolchain() {
  check_compiler
  [ "$wg_accel_kind" != cpu ] || return 0
  wg_found=$(toolkit_version_of "$wg_toolkit")
  [ "$wg_found" = "$wg_accel_version" ] ||
    refuse "the cell needs $wg_accel_kind $wg_accel_version, but the job has ${wg_found:-none}" \
      "name a development image of that version in build.image"
  say "$wg_accel_kind $wg_found in $wg_toolkit"
}
