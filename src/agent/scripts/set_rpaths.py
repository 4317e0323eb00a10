"""set_rpaths.py WHEEL [FILE RPATH]...: prints the path of a copy in which those files have those.

The copy is for auditwheel, which compresses it and writes its RECORD anew.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path


def main(wheel: Path, rpaths: dict[str, str]) -> None:
    folder = Path(tempfile.mkdtemp())
    file = folder / "file"
    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(folder / wheel.name, "w") as new:
        for entry in old.infolist():
            with old.open(entry) as source, file.open("wb") as target:
                shutil.copyfileobj(source, target)
            if entry.filename in rpaths:
                subprocess.run(["patchelf", "--remove-rpath", file], check=True)
            if rpaths.get(entry.filename):
                options = ["--force-rpath", "--set-rpath", rpaths[entry.filename]]
                subprocess.run(["patchelf", *options, file], check=True)
            copy = zipfile.ZipInfo(entry.filename, entry.date_time)
            copy.external_attr = entry.external_attr
            with file.open("rb") as source, new.open(copy, "w", force_zip64=True) as packed:
                shutil.copyfileobj(source, packed)
    print(folder / wheel.name)


if __name__ == "__main__":
    main(Path(sys.argv[1]), dict(zip(sys.argv[2::2], sys.argv[3::2])))
