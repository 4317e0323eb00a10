"""Prints the version, C++ ABI and OpenMP of the job's torch, if any, without importing it."""

from __future__ import annotations

import importlib.metadata
import importlib.util
from pathlib import Path

NEW_ABI_SYMBOL = b"_ZN3c105ErrorC2ENS_14SourceLocationENSt7__cxx11"
OLD_ABI_SYMBOL = b"_ZN3c105ErrorC2ENS_14SourceLocationESs"


def main() -> None:
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        return
    library = Path(torch.origin).parent / "lib/libc10.so"
    code = library.read_bytes() if library.is_file() else b""
    # Some releases give theirs another name, and then nothing can share it.
    openmp = [file.name for file in library.parent.glob("libgomp.so.1")]
    for symbol, abi in ((NEW_ABI_SYMBOL, "cxx11"), (OLD_ABI_SYMBOL, "pre-cxx11")):
        if symbol in code:
            print(importlib.metadata.version("torch"), abi, *openmp)
            return


if __name__ == "__main__":
    main()
