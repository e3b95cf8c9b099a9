"""Enrols and identifies motion-capture files, by Kuchi's method."""

from __future__ import annotations

import io
import uuid
from pathlib import Path

import numpy as np

from edgegait.baselines.emd import Emd, marker_cycles, spectra
from edgegait.baselines.markers import Markers, read_markers
from edgegait.baselines.matcher import Fitted
from edgegait.compute.arrays import Floats
from edgegait.config import Settings
from edgegait.errors import InputError
from edgegait.events import Visit
from edgegait.recognition.decision import Verdict, decide
from edgegait.roster.records import MARKERS, NewWalk
from edgegait.roster.store import Roster

_MOST_CYCLES, _MOST_MARKERS = 8, 64


def marker_walk(path: Path, settings: Settings) -> NewWalk:
    return _walk_of(_read(path, settings), path, settings)


def _read(path: Path, settings: Settings) -> Markers:
    if settings.matcher != "emd":
        raise InputError(f"{path}: marker files need --matcher emd")
    return read_markers(path)


def _walk_of(markers: Markers, path: Path, settings: Settings) -> NewWalk:
    """A walk for the roster, which stores its cycles' marker paths in place of masks."""
    if len(markers.names) > _MOST_MARKERS:
        raise InputError(f"{path}: more than {_MOST_MARKERS} markers")
    if not (cycles := marker_cycles(markers)[:_MOST_CYCLES]):
        raise InputError(f"{path}: it holds no whole cycle")
    np.savez_compressed(
        file := io.BytesIO(), names=markers.names, cycles=np.array(cycles, np.float32)
    )
    source = path.name.encode(errors="replace").decode()
    return NewWalk(settings.device, source, len(cycles), file.getvalue(), environment=MARKERS)


def _features(packed: bytes) -> dict[str, Floats]:
    with np.load(io.BytesIO(packed)) as stored:
        rows = np.array([spectra(cycle) for cycle in stored["cycles"]])
        return dict(zip(stored["names"].tolist(), rows.swapaxes(0, 1), strict=True))


class MarkerMatcher:
    """Identifies marker files, using only the markers that every enrolled file has."""

    def __init__(self, roster: Roster, settings: Settings) -> None:
        stored = [(name, roster.masks(walk)) for walk, name, _ in roster.vectors("", MARKERS)]
        walks = [(name, _features(packed)) for name, packed in stored if packed]
        self._markers = sorted(set.intersection(*(set(w) for _, w in walks))) if walks else []
        enrolled = [(name, self._rows(walk)) for name, walk in walks if self._markers]
        self._fitted, self._settings = Fitted.if_possible(Emd, enrolled), settings

    def identify(self, path: Path) -> Visit:
        markers = _read(path, self._settings)
        features = _features(_walk_of(markers, path, self._settings).masks)
        if missing := set(self._markers) - features.keys():
            raise InputError(f"{path}: it lacks the marker {min(missing)}")
        verdict = Verdict("undetermined", reason="roster incomplete")
        if self._fitted:
            cost = self._settings.false_accept_cost
            verdict = decide(
                [self._fitted.cue(self._rows(features))], len(self._fitted.names), cost
            )
        return Visit(
            id=uuid.uuid4().hex,
            device=self._settings.device,
            phase="ended",
            status=verdict.status,
            person=verdict.person,
            confidence=round(verdict.confidence, 3),
            evidence=["gait"],
            reason=verdict.reason,
            likeliest=verdict.likeliest,
            start_s=0,
            end_s=float(markers.seconds[-1]),
        )

    def _rows(self, features: dict[str, Floats]) -> Floats:
        return np.stack([features[name] for name in self._markers], axis=1)
