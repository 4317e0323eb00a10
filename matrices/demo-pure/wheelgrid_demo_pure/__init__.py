"""Turns a formula into a function over lists."""

from __future__ import annotations

from typing import Callable, Sequence


def kernel(formula: Callable[..., float]) -> Callable[..., list[float]]:
    def launch(*columns: Sequence[float]) -> list[float]:
        if len({len(column) for column in columns}) > 1:
            raise ValueError("the lists differ in length")
        return [formula(*row) for row in zip(*columns)]

    return launch
