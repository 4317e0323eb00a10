"""Has a build's torch report one card for each declared target, once it is imported."""

from __future__ import annotations

import importlib.machinery
import sys
import types
from typing import Any


def capability_of(card: str) -> tuple[int, int]:
    if card.startswith("gfx"):
        digits = card[3:].partition("-")[0]
        return (int(digits[:-2]), int(digits[-2], 16)) if len(digits) > 2 else (int(digits), 0)
    major, minor = card.split(".")
    return int(major), int(minor)


def patch(cuda: Any, cards: list[str]) -> None:
    def properties(device: Any = None) -> types.SimpleNamespace:
        index = device if isinstance(device, int) else getattr(device, "index", None)
        card = cards[index if isinstance(index, int) else 0]
        major, minor = capability_of(card)
        return types.SimpleNamespace(
            name=f"Declared GPU {card}",
            major=major,
            minor=minor,
            gcnArchName=card,
            total_memory=2**34,
            multi_processor_count=1,
        )

    cuda.is_available = lambda: True
    cuda.device_count = lambda: len(cards)
    cuda.current_device = lambda: 0
    cuda.get_device_properties = properties
    cuda.get_device_name = lambda device=None: properties(device).name
    cuda.get_device_capability = lambda device=None: (
        properties(device).major,
        properties(device).minor,
    )


class TorchFinder:
    def __init__(self, cards: list[str]) -> None:
        self.cards = cards

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = (
            importlib.machinery.PathFinder.find_spec(name, path) if name == "torch" else None
        )
        if spec is None or spec.loader is None:
            return None
        load = spec.loader.exec_module

        # Afterwards, so that torch itself does not reach for a driver while it starts.
        def load_and_patch(module: Any) -> None:
            load(module)
            if hasattr(module, "cuda"):
                patch(module.cuda, self.cards)

        spec.loader.exec_module = load_and_patch
        return spec


def install(cards: str) -> None:
    sys.meta_path.insert(0, TorchFinder(cards.split()))
