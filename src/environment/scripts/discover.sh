# shellcheck shell=sh disable=SC2154
# Finds the cell's tools in an image or on the host. Each find_ prints a path, or nothing.

python_version_of() {
  "$1" -c 'import sys, sysconfig
print("%d.%d%s" % (*sys.version_info[:2], "t" * bool(sysconfig.get_config_var("Py_GIL_DISABLED"))))
' 2>/dev/null
}

has_python_headers() {
  "$1" -c 'import os, sysconfig, venv; os.stat(sysconfig.get_path("include") + "/Python.h")' \
    2>/dev/null
}

find_python() (
  abi=cp$(printf %s "$wg_python_version" | tr -d .)
  for name in "/opt/python/${abi%t}-$abi/bin/python" "python$wg_python_version" python3 python \
    /opt/conda/bin/python; do
    path=$(command -v "$name") || continue
    if [ "$(python_version_of "$path")" = "$wg_python_version" ] && has_python_headers "$path"; then
      echo "$path"
      return
    fi
  done
)

# Prints "gcc 12" or "clang 18", whatever the compiler is called.
compiler_version_of() {
  printf '#ifdef __clang__\nclang __clang_major__\n#else\ngcc __GNUC__\n#endif\n' |
    "$@" -E -P -x c - 2>/dev/null | tr -d '\n'
}

cxx_beside() { printf %s "$1" | sed 's|gcc\([^/]*\)$|g++\1|; s|clang\([^/]*\)$|clang++\1|'; }

# The stated version, or else the newest that the toolkit accepts.
find_compiler() (
  best='' best_major=0 family=$wg_compiler_family
  for path in "$(command -v "$family")" /usr/bin/"$family"-[0-9]* /usr/local/bin/"$family"-[0-9]* \
    /opt/rh/*toolset-*/root/usr/bin/"$family" /opt/rocm/llvm/bin/"$family"; do
    if ! [ -x "$path" ] || ! [ -x "$(cxx_beside "$path")" ]; then continue; fi
    version=$(compiler_version_of "$path")
    major=${version#"$family "}
    [ "$version" = "$family $major" ] || continue
    if [ "$wg_compiler_major" != 0 ]; then
      [ "$major" = "$wg_compiler_major" ] || continue
    elif [ "$wg_compiler_max" != 0 ] && [ "$major" -gt "$wg_compiler_max" ]; then
      continue
    fi
    if [ "$major" -gt "$best_major" ]; then best=$path best_major=$major; fi
  done
  echo "$best"
)

# Prints major.minor of the toolkit in a folder.
toolkit_version_of() {
  if [ "$wg_accel_kind" = cuda ]; then
    "$1/bin/nvcc" --version 2>/dev/null | sed -n 's/.*release \([0-9]*\.[0-9]*\).*/\1/p'
  else
    sed -n 's/^#define HIP_VERSION_M[AI][JN]OR *//p' "$1/include/hip/hip_version.h" 2>/dev/null |
      tr '\n' . | sed 's/\.$//'
  fi
}

# The folder of the cell's toolkit; failing that, of another version, for the error to name.
find_toolkit() (
  if [ "$wg_accel_kind" = cuda ]; then
    nvcc=$(command -v nvcc) || nvcc=
    set -- "${CUDA_HOME:-}" "/usr/local/cuda-$wg_accel_version" /usr/local/cuda "${nvcc%/bin/nvcc}"
  else
    set -- "${ROCM_PATH:-}" /opt/rocm /opt/rocm-"$wg_accel_version"*
  fi
  found=
  for folder; do
    [ -n "$folder" ] || continue
    version=$(toolkit_version_of "$folder")
    [ -z "$version" ] || found=$folder
    [ "$version" != "$wg_accel_version" ] || break
  done
  echo "$found"
)
