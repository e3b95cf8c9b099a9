"""What capture may ask of the pipeline that takes its frames."""

from __future__ import annotations

from typing import Protocol

from edgegait.config import Settings


class Viewer(Protocol):
    @property
    def settings(self) -> Settings:
        """Its zones may be redrawn while it runs."""

    @property
    def uses_faces(self) -> bool: ...

    @property
    def is_tracking(self) -> bool: ...

    @property
    def wants_face(self) -> bool: ...

    @property
    def longest_gap_ms(self) -> float:
        """Frames that come closer together than this would be passed over."""
