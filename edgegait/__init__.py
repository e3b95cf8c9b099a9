"""Recognises enrolled people by their walk."""

from importlib import import_module
from typing import TYPE_CHECKING

from edgegait.errors import EdgegaitError, InputError

if TYPE_CHECKING:
    from edgegait.events import Visit
    from edgegait.gait.cycles import find_cycles
    from edgegait.gait.network import GaitModel
    from edgegait.people.api import People
    from edgegait.pipeline import Pipeline

__version__ = "0.2.0"
__all__ = ["EdgegaitError", "GaitModel", "InputError", "People", "Pipeline", "Visit", "find_cycles"]

_HOMES = {
    "GaitModel": "gait.network",
    "People": "people.api",
    "Pipeline": "pipeline",
    "Visit": "events",
    "find_cycles": "gait.cycles",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that `edgegait --help` loads neither OpenCV nor onnxruntime."""
    if name not in _HOMES:
        raise AttributeError(f"module 'edgegait' has no attribute {name!r}")
    return getattr(import_module(f"edgegait.{_HOMES[name]}"), name)
