"""The papers' methods, which learn from the roster alone. docs/methods.md gives our readings.

A matcher called `gei-pca-mda` in the settings is the class `GeiPcaMda` in `gei_pca_mda.py`.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edgegait.baselines.method import GaitMethod


def gait_method(name: str) -> type[GaitMethod]:
    """Import a method's class on demand, since each method needs libraries of its own."""
    module = import_module(f"{__name__}.{name.replace('-', '_')}")
    method: type[GaitMethod] = getattr(module, name.title().replace("-", ""))
    return method
