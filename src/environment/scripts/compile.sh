# shellcheck shell=sh disable=SC2154
# compile.sh gcc|clang|nvcc COMPILER ARGUMENT...: one call of a compiler, through ccache if safe.
#
# By default ccache names a result by the preprocessor's output, which for CUDA and HIP shows one of
# several passes, and so it returns stale objects. Here it runs in depend mode alone, which hashes
# every file that any pass has read.
wg_kind=$1 wg_compiler=$2
shift 2

# clang's dependency file covers one pass. ccache runs the compiler through this to get them all.
if [ "$wg_kind" = all-passes ]; then
  CC_PRINT_HEADERS=1 CC_PRINT_HEADERS_FILE=$WHEELGRID_COMPILING/headers "$wg_compiler" "$@" || exit
  [ -f "$WHEELGRID_COMPILING/headers" ] || exit 0
  sed 's/^\.* //; s/[ #]/\\&/g; s/\$/$$/g' "$WHEELGRID_COMPILING/headers" | sort -u |
    sed 's/^/ /; s/$/ \\/' >"$WHEELGRID_COMPILING/more" &&
    sed -n '1,/[^\\]$/p' "$WHEELGRID_DEPFILE" | sed '$s/[^\\]$/& \\/' >"$WHEELGRID_COMPILING/rule" &&
    echo | cat "$WHEELGRID_COMPILING/rule" "$WHEELGRID_COMPILING/more" - >"$WHEELGRID_DEPFILE"
  exit
fi

# nvcc calls the host compiler on temporary files.
[ -z "${WHEELGRID_COMPILING:-}" ] || exec "$wg_compiler" "$@"
export WHEELGRID_COMPILING=uncached
# The probes of build systems have random paths, but for one of CMake's, which takes seconds.
wg_counts=compiles
case $PWD in
  */CMakeScratch/* | */CMakeTmp* | */CompilerId* | */meson-private/*)
    case $* in */CMakeCUDACompilerABI.cu*) wg_counts=probes ;; *) exec "$wg_compiler" "$@" ;; esac
    ;;
esac
wg_compiles='' wg_depends='' wg_depfile='' wg_offloads='' wg_previous=''
for wg_word; do
  case $wg_previous in -MF | --dependency-output) wg_depfile=$wg_word ;; esac
  case $wg_word in
    -c | --compile | -dc | --device-c) wg_compiles=yes ;;
    -MD | -MMD | --generate-dependencies-with-compile) wg_depends=yes ;;
    # These would keep headers out of the list, or move it.
    -M | -MM | -MF?* | -Wp,-M* | -X*,-M* | -X*=-M* | --dependency-output=* | --generate-nonsystem-*)
      exec "$wg_compiler" "$@"
      ;;
    @*) ! grep -qs -e '-M[MDF]' -e '--offload' "${wg_word#@}" || exec "$wg_compiler" "$@" ;;
    hip | cuda | -xhip | -xcuda | *.hip | *.cu | --offload* | -fopenmp-targets*) wg_offloads=yes ;;
  esac
  wg_previous=$wg_word
done
[ -n "$wg_compiles" ] || exec "$wg_compiler" "$@"
[ -z "$wg_depends" ] || [ -n "$wg_depfile" ] || exec "$wg_compiler" "$@"

# shellcheck source=/dev/null
. /wheelgrid/cache/settings.sh
wg_scratch=$(mktemp -d "$wg_job/cache/call.XXXXXX") || exit
trap 'rm -rf "$wg_scratch"' EXIT
WHEELGRID_COMPILING=$wg_scratch

# What could make an include folder answer otherwise than last time.
describe_folder() {
  case $1 in
    */requirements/*)
      wg_package=${1#*/requirements/}
      printf '%s\n' "${1%%/requirements/*}/requirements/${wg_package%%/*}"-*.dist-info
      ;;
    /opt/* | /usr/* | "$wg_job"/cache/*) ;;
    *) printf '%s\n' "$1"/*.h "$1"/*.hpp "$1"/*.cuh "$1"/*.inc ;;
  esac
}

# meson adds a folder named after the module, and so after the Python, whether or not it is needed.
holds_only_objects() {
  for wg_file in "$1"/*; do
    case $wg_file in *.o | *.o.* | *.tmp | "$1/*") ;; *) return 1 ;; esac
  done
}

wg_previous=''
for wg_word; do
  shift
  case $wg_previous in
    -I | -isystem | -iquote) [ "$wg_word" = "$wg_python_headers" ] || describe_folder "$wg_word" ;;
    --options-file | -optf)
      sed "s|$wg_python_headers\([ \"]\)|$wg_job/cache/python\1|g; s|$wg_python_headers\$|$wg_job/cache/python|" \
        "$wg_word" >"$wg_scratch/options$#" && wg_word=$wg_scratch/options$#
      ;;
  esac
  wg_previous=$wg_word
  case $wg_word in
    "$wg_python_headers" | -I"$wg_python_headers" | -isystem"$wg_python_headers" | -isystem="$wg_python_headers")
      wg_word=${wg_word%"$wg_python_headers"}$wg_job/cache/python
      ;;
    -MMD) wg_word=-MD ;;
    -I*.so.p)
      ! holds_only_objects "${wg_word#-I}" || continue
      describe_folder "${wg_word#-I}"
      ;;
    -I?*) describe_folder "${wg_word#-I}" ;;
  esac
  set -- "$@" "$wg_word"
done >"$wg_scratch/facts"
printf '%s\n' "${NVCC_PREPEND_FLAGS:-}" "${NVCC_APPEND_FLAGS:-}" "${NVCC_CCBIN:-}" \
  "${PTXAS_FLAGS:-}" "${CUDAFE_FLAGS:-}" "${INCLUDES:-}" "${SYSTEM_INCLUDES:-}" \
  "${CCC_OVERRIDE_OPTIONS:-}" "${HIP_DEVICE_LIB_PATH:-}" "${SOURCE_DATE_EPOCH:-}" >>"$wg_scratch/facts"
[ -n "$wg_depends" ] || set -- "$@" -MD
[ -n "$wg_depfile" ] || set -- "$@" -MF "${wg_depfile:=$wg_scratch/depends}"

# How many threads nvcc takes does not change the code. ccache can ignore only the one-word form.
if [ "$wg_kind" = nvcc ]; then
  wg_previous=''
  for wg_word; do
    shift
    case $wg_previous/$wg_word in
      */--threads | */-t) ;;
      --threads/* | -t/*) set -- "$@" "--threads=$wg_word" ;;
      *) set -- "$@" "$wg_word" ;;
    esac
    wg_previous=$wg_word
  done
fi

# The project's own settings for ccache must not loosen these.
for wg_name in $(env | sed -n 's/^\(CCACHE_[A-Z0-9_]*\)=.*/\1/p'); do unset "$wg_name"; done
export CCACHE_CONFIGPATH=/dev/null CCACHE_DIR="$wg_ccache_folder" CCACHE_MAXSIZE=20GiB \
  CCACHE_TEMPDIR="$wg_scratch" CCACHE_STATSLOG="$wg_job/state/$wg_counts" \
  CCACHE_DEPEND=1 CCACHE_PREFIX_CPP=false CCACHE_NOINODECACHE=1 CCACHE_UMASK=022 \
  CCACHE_COMPILERTYPE="$wg_kind" CCACHE_COMPILERCHECK=content CCACHE_IGNOREOPTIONS='--threads=*' \
  CCACHE_EXTRAFILES="$wg_job/cache/surroundings:$wg_scratch/facts"
[ -z "${WHEELGRID_CCACHE_REMOTE:-}" ] || export CCACHE_REMOTE_STORAGE="$WHEELGRID_CCACHE_REMOTE"
if [ "$wg_kind" = clang ] && [ -n "$wg_offloads" ]; then
  export CCACHE_PREFIX="/bin/sh $0 all-passes" WHEELGRID_DEPFILE="$wg_depfile"
fi
"$wg_ccache" "$wg_compiler" "$@"
