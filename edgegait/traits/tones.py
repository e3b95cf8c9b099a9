"""The lightness of skin and hair. It depends on the lighting, and implies nothing else."""

from __future__ import annotations

import cv2
import numpy as np

from edgegait.compute.arrays import Image
from edgegait.events import Trait
from edgegait.face.detector import Face

_SIDE, _MARGIN = 200, 0.5  # The aligned face then spans pixels 50 to 150.
_CHEEKS = np.s_[108:122, 76:88], np.s_[108:122, 112:124]
_HAIR = np.s_[40:54, 84:116]
_LEAST_CHROMA = 4  # Grey and infrared pictures have less chroma, or one tint everywhere.
_MOST_TURN = 0.4
_TONES = "dark medium light"


def tones(portrait: Image, face: Face) -> dict[str, Trait]:
    """The complexion and hair traits. There are none in grey, dim, glaring or profile views."""
    aligned = face.aligned(portrait, _SIDE, _MARGIN)
    lab = cv2.cvtColor(aligned.astype(np.float32) / 255, cv2.COLOR_BGR2Lab)
    skin = np.median(np.concatenate([lab[cheek].reshape(-1, 3) for cheek in _CHEEKS]), axis=0)
    brightest = np.quantile(lab[..., 0], 0.98)
    # Skin lies between red and yellow; infrared makes it grey, pink or violet.
    is_skin_hue = skin[1] > 0 and skin[2] > 0 and np.hypot(*skin[1:]) >= _LEAST_CHROMA
    if face.turn > _MOST_TURN or not is_skin_hue or brightest < 40 or skin[0] > 93:
        return {}
    found = {"complexion": Trait.graded(skin[0], "L*", _TONES, 38, 58, 0)}
    hair = np.median(lab[_HAIR].reshape(-1, 3), axis=0)
    is_in_picture, is_scalp = aligned[_HAIR].any(axis=2).all(), np.linalg.norm(hair - skin) < 10
    if is_in_picture and not is_scalp:
        found["hair"] = Trait.graded(hair[0], "L*", _TONES, 25, 50, 0)
    return found
