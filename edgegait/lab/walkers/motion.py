"""Walking styles, mixed from the CMU motion capture database's BVH files.

A style is an array (POSES, bones, 3) of rotation vectors over one gait cycle. Each turns its bone
from the mesh's rest pose, in the body's frame and not its parent's.
"""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from scipy.signal import find_peaks
from scipy.spatial.transform import Rotation

from edgegait.compute.arrays import Floats, unit
from edgegait.lab.datasets import existing
from edgegait.lab.walkers.mesh import BONES, SIDES, Mesh

POSES = 20
_RUNNING_FRAMES = 102  # At 120 frames a second, a shorter cycle is a run.
_TRUNK = ("Hips", "Spine1", "Head")
_LIMB_ENDS = {
    "UpLeg": ("Leg", "knee"),
    "Leg": ("Foot", "ankle"),
    "Arm": ("ForeArm", "elbow"),
    "ForeArm": ("Hand", "hand"),
}
_LEGS, _ARMS = (
    [i for i, bone in enumerate(BONES) if re.search(kind, bone)] for kind in ("Leg|Foot", "Arm")
)
_WALKING_LEAN = [0.03, 0.07, 0.12]  # radians forward of the mesh's upright stance
_POSTURES = np.array([[0.04, 0.02, 0.015], [0.055, 0.03, 0.02], [0.11, 0.04, 0.03]])  # radians


def read_bvh(text: str) -> tuple[dict[str, Floats], dict[str, Rotation]]:
    """Each joint's position and rotation in every frame but the first, which is a T-pose."""
    skeleton, motion = text.split("MOTION")
    frames = np.loadtxt(motion.strip().splitlines()[3:])
    angles = iter(frames[:, 3:].reshape(len(frames), -1, 3).swapaxes(0, 1))
    places, turns, chain = {"": frames[:, :3]}, {"": Rotation.identity(len(frames))}, [""]
    for name, offset in re.findall(r"(\w+)\s*\{\s*OFFSET(.*)|\}", skeleton):
        if not name:
            chain.pop()
            continue
        parent = chain[-1]
        chain.append(name)
        if name != "Site":
            places[name] = places[parent] + turns[parent].apply(np.array(offset.split(), float))
            turns[name] = turns[parent] * Rotation.from_euler("ZYX", next(angles), degrees=True)
    return places, turns


def _style_of(text: str, mesh: Mesh) -> Floats | None:
    """The middle cycle of a walk, or None if it is a run or does not go straight ahead."""
    places, turns = read_bvh(text)
    right, _, ahead = places["Hips"][-1] - places["Hips"][0]
    forward = Rotation.from_euler("y", -np.arctan2(right, ahead))
    lead = forward.apply(places["LeftFoot"] - places["RightFoot"])[:, 2]
    strikes = find_peaks(lead, prominence=np.ptp(lead) / 2)[0]
    if len(strikes) < 2 or np.diff(strikes).min() < _RUNNING_FRAMES:
        return None
    first, last = strikes[(len(strikes) - 2) // 2 :][:2]
    if forward.apply(places["Hips"][last] - places["Hips"][first])[2] < 0.8 * np.ptp(lead):
        return None
    frames = np.linspace(first, last, POSES + 1).round().astype(int)

    def turning(bone: str) -> Floats:
        turn = (forward * turns[bone])[frames]
        if bone in _TRUNK:  # The recordings' neutral poses are unreliable, so only sway is kept.
            return np.asarray((turn * turn.mean().inv()).as_rotvec())
        side = next(side for side in SIDES if bone.startswith(side))
        if bone.endswith("Foot"):  # The foot lies flat early in its stance.
            flat = POSES // 5 + POSES // 2 * SIDES.index(side)
            return np.asarray((turn * turn[flat].inv()).as_rotvec())
        child, joint = _LIMB_ENDS[bone.removeprefix(side)]
        rest = unit(
            mesh.joint(mesh.base, f"{side[0].lower()}-{joint}")
            - mesh.joint(mesh.base, BONES[bone][1])
        )
        wanted = unit(forward.apply(places[side + child] - places[bone])[frames])
        return np.asarray(unit(np.cross(rest, wanted)) * np.arccos(wanted @ rest)[:, None])

    style = np.stack([turning(bone) for bone in BONES], axis=1)
    drift = np.linspace(-0.5, 0.5, POSES + 1)[:, None, None] * (style[-1] - style[0])
    return np.asarray((style - drift)[:-1])


def _mirrored(style: Floats) -> Floats:
    swapped = [
        list(BONES).index(re.sub("Left|Right", lambda m: SIDES[m[0] == "Left"], b)) for b in BONES
    ]
    return np.roll(style[:, swapped] * [1, -1, -1], POSES // 2, axis=0)


class Styles:
    def __init__(self, data: Path, mesh: Mesh) -> None:
        subjects = defaultdict(list)
        with ZipFile(existing(data / "cmu-bvh" / "walks.zip")) as archive:
            for name in archive.namelist():
                if (style := _style_of(archive.read(name).decode(), mesh)) is not None:
                    subjects[name[:2]].append(style)
        means = [np.mean(walks, axis=0) for walks in subjects.values()]
        both_ways = np.array([*means, *map(_mirrored, means)])
        self._mean = both_ways.mean(axis=0)
        self._between = both_ways - self._mean
        self._mean[:, : len(_TRUNK), 0] += _WALKING_LEAN
        self._within = np.concatenate(
            [w - np.mean(w, axis=0) for w in subjects.values() if len(w) > 1]
        )

    def personal(self, rng: np.random.Generator) -> Floats:
        """A new person's style. Legs, arms and trunk each get their own blend of the recordings."""
        style = self._mean + _blend(self._between, rng)
        for bones in _LEGS, _ARMS:
            style[:, bones] = (self._mean + 0.9 * _blend(self._between, rng))[:, bones]
        style[:, : len(_TRUNK)] += rng.normal(0, _POSTURES)
        return np.asarray(style)

    def on_a_day(self, style: Floats, pace: float, rng: np.random.Generator) -> Floats:
        """Vary a style for one day. A faster walk swings wider, and arms and head vary the most."""
        style = style + 0.6 * _blend(self._within, rng)
        mean, swing = style.mean(axis=0), np.full((len(BONES), 1), pace**0.45)
        swing[_ARMS] = pace * rng.lognormal(0, 0.2) * (0.2 if rng.random() < 0.07 else 1)
        style = mean + (style - mean) * swing
        style[:, : len(_TRUNK)] += rng.normal(0, 0.4 * _POSTURES)
        return np.asarray(style)


def _blend(deviations: Floats, rng: np.random.Generator) -> Floats:
    weights = rng.standard_normal(len(deviations)) / len(deviations) ** 0.5
    return np.tensordot(weights, deviations, 1)
