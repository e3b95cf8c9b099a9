"""The variant of `gabor-lgsr` that decides by the least reconstruction error."""

from __future__ import annotations

from edgegait.baselines.gabor_lgsr import GaborLgsr
from edgegait.compute.arrays import Floats


class GaborLgsrError(GaborLgsr):
    ceiling = 0

    def _rule(self, errors: Floats, sizes: Floats) -> Floats:
        return -errors
