#!/bin/sh
# Stands in nvcc's place. The real one keeps its name, which it prints, and finds its tools through
# the links beside it. This file is part of the sdk layer: raise layer_format when it changes.
self=$(readlink -f "$0")
real=${self%/bin/nvcc}/bin-real/nvcc
[ ! -x /wheelgrid/cache/launch-nvcc ] || exec /wheelgrid/cache/launch-nvcc "$real" "$@"
exec "$real" "$@"
