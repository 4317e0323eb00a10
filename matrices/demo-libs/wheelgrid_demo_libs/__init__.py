"""Squares numbers with the first of its libraries that works on this machine."""

from __future__ import annotations

import ctypes
from pathlib import Path


def square(values: list[float], folder: str | Path = Path(__file__).parent) -> list[float]:
    # In reverse, the GPU libraries come before the CPU's.
    for library in sorted(Path(folder).glob("libsquare_*.so"), reverse=True):
        array = (ctypes.c_float * len(values))(*values)
        try:
            if ctypes.CDLL(str(library)).square(array, len(values)) == 0:
                return list(array)
        except OSError:
            continue  # Its toolkit's runtime is not installed.
    raise RuntimeError(f"no library in {folder} works on this machine")
