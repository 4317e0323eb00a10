# shellcheck shell=sh disable=SC2154
# Routes the job's compilers through compile.sh. Only jobs in a container, whose paths are the same
# every time, have a compiler cache.

wg_cache=$wg_job/cache

# Every Python's headers appear under one path, so a file that includes none compiles once for all.
# A copy, since a compiler may resolve a link, and record a path that outlasts a change of Python.
copy_python_headers() {
  wg_python_headers=$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')
  cp -RL "$wg_python_headers" "$wg_cache/python"
}

# What decides a compile, though no list of included files shows it.
describe_surroundings() {
  # Toolchains have a folder each here, but share remote storage.
  echo "$wg_toolchain_digest"
  # A new header can hide one further down the include path, or answer a __has_include.
  find "$wg_job/src" "$WHEELGRID_INPUTS" -name .git -prune -o ! -type d \
    \( -name '*.[hH]' -o -name '*.h[hpx+]*' -o -name '*.cuh' -o -name '*.in[cl]' -o -name '*.def' \
    -o -name '*.[it]pp' -o -name '*.tcc' -o ! -name '*.*' \) -print | LC_ALL=C sort
  [ -z "$wg_compiler_layer" ] || [ -n "$wg_in_image" ] || return 0
  # A hook in an image can have installed other tools.
  [ -z "$wg_in_image" ] || cat "$wg_scripts/before.hook" 2>/dev/null || true
  for wg_tool in "$wg_job/bin/cc" as ${wg_toolkit:+"$wg_toolkit/bin/ptxas"}; do
    "$wg_tool" --version 2>&1 || true
  done
}

wrap_nvcc() {
  [ ! -e "$1/bin-real" ] || return 0
  if [ "$1" = /usr ] || [ -L "$1/bin/nvcc" ] || [ -L "$1/bin" ]; then return 1; fi
  mkdir "$1/bin-real" && ln -s "$1"/bin/* "$1/bin-real" && mv -f "$1/bin/nvcc" "$1/bin-real/moved" &&
    mv -f "$1/bin-real/moved" "$1/bin-real/nvcc" &&
    cp "$wg_scripts/nvcc.sh" "$1/bin/nvcc" && chmod +x "$1/bin/nvcc"
}

# hipcc and CMake both call this by its path. clang ignores a suffix such as -real in its name.
wrap_hip_clang() {
  [ -x "$1/clang++" ] && ! [ -e "$1/clang++-real" ] || return 1
  for wg_tool in clang++ clang; do
    wg_real=$(readlink -f "$1/$wg_tool")
    if [ "${wg_real##*/}" = clang ] || [ "${wg_real##*/}" = clang++ ]; then return 1; fi
  done
  for wg_tool in clang++ clang; do
    ln -s "$(readlink -f "$1/$wg_tool")" "$1/$wg_tool-real"
    rm "$1/$wg_tool"
    shim_at "$1/$wg_tool" "$wg_cache/launch-clang" "$1/$wg_tool-real"
  done
}

cache_gpu_compiler() {
  if [ "$wg_accel_kind" = rocm ]; then
    if [ -n "$wg_root_is_disposable" ] && wrap_hip_clang "$wg_toolkit/llvm/bin"; then return; fi
    export CMAKE_HIP_COMPILER_LAUNCHER="$wg_cache/launch-clang"
  elif [ "$wg_accel_kind" = cuda ] && [ -z "$wg_accel_from_conda" ]; then
    if [ -n "$wg_root_is_disposable" ] && wrap_nvcc "$wg_toolkit"; then return; fi
    shim_at "$wg_cache/nvcc" "$wg_cache/launch-nvcc" "$CUDACXX"
    export CMAKE_CUDA_COMPILER_LAUNCHER="$wg_cache/launch-nvcc" PYTORCH_NVCC="$wg_cache/nvcc"
  fi
}

use_compiler_cache() {
  [ -n "$wg_ccache" ] || return 0
  if ! "$wg_ccache" --version >/dev/null 2>&1; then
    say "ccache does not run in this environment; going on without it"
    return
  fi
  mkdir -p "$wg_cache/real"
  copy_python_headers
  describe_surroundings >"$wg_cache/surroundings"
  for wg_name in job ccache ccache_folder python_headers; do
    printf 'wg_%s=%s\n' "$wg_name" "$(eval "quote \"\$wg_$wg_name\"")"
  done >"$wg_cache/settings.sh"
  for wg_kind in gcc clang nvcc; do
    shim_at "$wg_cache/launch-$wg_kind" /bin/sh "$wg_scripts/compile.sh" "$wg_kind"
  done
  for wg_tool in cc c++ gcc g++ clang clang++; do
    [ -f "$wg_job/bin/$wg_tool" ] || continue
    mv "$wg_job/bin/$wg_tool" "$wg_cache/real/$wg_tool"
    shim "$wg_tool" "$wg_cache/launch-$wg_compiler_family" "$wg_cache/real/$wg_tool"
  done
  cache_gpu_compiler
}
