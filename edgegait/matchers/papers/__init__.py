"""The papers' methods, which learn from the roster alone. docs/methods.md gives our readings."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edgegait.matchers.papers.method import GaitMethod

GAIT_METHODS = {
    "gei": "gei.Gei",
    "gei-pca-mda": "gei_pca_mda.GeiPcaMda",
    "gabor-lgsr": "gabor_lgsr.GaborLgsr",
    "gabor-lgsr-error": "gabor_lgsr.GaborLgsrByError",
    "correlation": "correlation.Correlation",
    "stride": "stride.Stride",
    "mfa": "mfa.MarginalFisher",
    "image-to-class": "image_to_class.ImageToClass",
    "pendulum": "pendulum.Pendulum",
    "pendulum-boosted": "pendulum.BoostedPendulum",
    "width-hmm": "width_hmm.WidthHmm",
    "emd": "emd.Emd",
    "neuro-genetic": "neuro_genetic.NeuroGenetic",
}


def gait_method(name: str) -> type[GaitMethod]:
    """Imported only now, since each needs its own libraries."""
    module, kind = GAIT_METHODS[name].split(".")
    method: type[GaitMethod] = getattr(import_module(f"{__name__}.{module}"), kind)
    return method
