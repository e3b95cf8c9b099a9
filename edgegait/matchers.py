"""Builds the recogniser that the settings ask for, from the network or one of the baselines."""

from __future__ import annotations

import os
from concurrent.futures import Executor
from functools import cache, partial
from pathlib import Path
from typing import Any

from edgegait.baselines import gait_method
from edgegait.compute.executors import INLINE
from edgegait.config import Settings
from edgegait.face.models import FaceEmbedding, FaceModels
from edgegait.gait.network import GaitModel
from edgegait.recognition.faces import FaceMatcher
from edgegait.recognition.matcher import GaitMatcher, Matcher
from edgegait.recognition.recogniser import Recogniser
from edgegait.recognition.walks import NetworkMatcher
from edgegait.roster.store import Roster


def open_recogniser(folder: Path, settings: Settings, executor: Executor = INLINE) -> Recogniser:
    roster = Roster(folder)
    model = cache(partial(GaitModel.load, settings.model, folder, settings.runtime))
    face_models = face_models_of(folder, settings)
    gait: GaitMatcher[Any] | None = None
    faces: Matcher[FaceEmbedding] | None = None
    # The baselines are imported only when chosen, since they need the extra `papers`.
    if settings.matcher == "face-zones":
        from edgegait.baselines.face_zones import ZonesMatcher

        faces = ZonesMatcher(roster)
    elif settings.matcher == "network":
        gait = NetworkMatcher(model(), roster, settings, executor)
    else:
        from edgegait.baselines.matcher import PaperMatcher

        method = gait_method(settings.matcher)
        gait = PaperMatcher(method, roster, settings.environment, executor)
    if face_models and not faces:
        faces = FaceMatcher(face_models, roster)
    return Recogniser(roster, settings, model, face_models, gait, faces)


def face_models_of(folder: Path, settings: Settings) -> FaceModels | None:
    if settings.matcher != "face-zones":
        return FaceModels.installed(folder, settings)
    from edgegait.baselines.face_zones import ZonesEmbedder

    return FaceModels(folder / os.path.expanduser(settings.face_models), ZonesEmbedder())
