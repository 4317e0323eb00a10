"""Prints the table of Python's symbols, from a folder with a list for each version."""

import importlib
import sys
import textwrap
from pathlib import Path


def main() -> None:
    lists = {
        int(file.stem): set(file.read_text().split()) for file in Path(sys.argv[1]).glob("*.txt")
    }
    abi = importlib.import_module("abi3info")
    stable = {
        item.symbol.name: item.added.minor
        for item in [*abi.FUNCTIONS.values(), *abi.DATAS.values()]
    }
    groups: dict[str, list[str]] = {}
    for name in sorted(set(stable).union(*lists.values())):
        present = "".join("y" if name in lists[minor] else "n" for minor in sorted(lists))
        groups.setdefault(f":{present}:{stable.get(name, 0)}", []).append(name)
    print(
        "# scripts/make-symbols writes this file. Each heading says which of Python 3.8 and later"
    )
    print("# export the names under it, and since which 3.x they are in the stable ABI, or else 0.")
    print("# The latter is from CPython's Misc/stable_abi.toml, by way of the package abi3info.")
    for heading, names in sorted(groups.items()):
        print(heading, textwrap.fill(" ".join(names), 200), sep="\n")


if __name__ == "__main__":
    main()
