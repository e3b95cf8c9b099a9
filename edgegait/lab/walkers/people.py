"""Synthetic people, each of whom dresses and walks a little differently every day."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, pairwise
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from edgegait.compute.arrays import Floats, Integers
from edgegait.lab.walkers.filming import Walker
from edgegait.lab.walkers.mesh import BONES, SIDES, Mesh
from edgegait.lab.walkers.motion import POSES, Styles
from edgegait.synthetic.body import Body
from edgegait.synthetic.figure import SPHERE, Outfit, walker

_BONE = {name: index for index, name in enumerate(BONES)}


def _pace(rng: np.random.Generator) -> float:
    """Today's speed as a share of the usual. One day in six is hurried or slow."""
    return rng.lognormal(0, 0.18 if rng.random() < 1 / 6 else 0.06)


def capsule_days(seed: int) -> Iterator[Walker]:
    """One person's days as a figure from `edgegait.synthetic`, which needs no data."""
    rng, usual, hair = np.random.default_rng(seed), Body.random(seed), Outfit.random(seed).long_hair
    for day in count():
        body = usual.at_cadence(usual.cadence * _pace(rng) ** (2 / 3))
        outfit = replace(Outfit.random(seed * 64 + day), long_hair=hair)
        poses = [[part for _, part in walker(body, outfit, i / POSES)] for i in range(POSES)]
        points = np.array([np.concatenate(parts) for parts in poses], np.float32)
        ends = np.cumsum([len(part) for part in poses[0]]).tolist()
        yield Walker(points, ends, body.cycle_s, body.speed_m_s * body.cycle_s)


class MeshPeople:
    """People made from the mesh.

    Clothes are the body's surface pushed outward, and are drawn as overlapping convex parts.
    """

    def __init__(self, data: Path) -> None:
        mesh = self._mesh = Mesh()
        self._styles = Styles(data, mesh)
        skin = mesh.group("body")
        weights, y = mesh.weights[skin], mesh.base[skin, 1]

        def bands(bones: list[str], count: int) -> list[Integers]:
            own = weights[:, [_BONE[bone] for bone in bones]].sum(axis=1) > 0.25
            limits = np.linspace(y[own].min(), y[own].max(), count + 1)
            return [
                self._outermost(skin[own & (y > low - 0.02) & (y < high + 0.02)])
                for low, high in pairwise(limits)
            ]

        self._parts = {"trunk": bands(["Hips", "Spine1"], 4), "head": bands(["Head"], 4)}
        for name, bone, pieces in (
            ("thigh", "UpLeg", 1),
            ("shin", "Leg", 2),
            ("shoe", "Foot", 1),
            ("sleeve", "Arm", 1),
            ("forearm", "ForeArm", 2),
        ):
            self._parts[name] = [part for side in SIDES for part in bands([side + bone], pieces)]
        self._skirt = mesh.group("helper-skirt")[::3]

    def days(self, seed: int) -> Iterator[Walker]:
        rng, mesh = np.random.default_rng([seed, 8]), self._mesh
        rest, style = mesh.random_body(rng), self._styles.personal(rng)
        stature = rng.normal(1.71, 0.085)
        rest = rest * np.float32(stature / np.ptp(rest[mesh.group("body"), 1]))
        cycle_s = rng.lognormal(0.09, 0.075)
        hair_m = rng.uniform(0.1, 0.35) if rng.random() < 0.25 else 0
        while True:
            pace = _pace(rng)
            parts = self._dressed(rest, hair_m, rng)
            points, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
            posed, stride_m = self._posed(
                rest, points, weights, self._styles.on_a_day(style, pace, rng)
            )
            ends = np.cumsum([len(part) for part, _ in parts]).tolist()
            yield Walker(posed, ends, cycle_s / pace**0.55, stride_m)

    def _outermost(self, vertices: Integers) -> Integers:
        return np.asarray(
            vertices[np.unique((self._mesh.base[vertices] @ SPHERE.T).argmax(axis=0))]
        )

    def _dressed(
        self, rest: Floats, hair_m: float, rng: np.random.Generator
    ) -> list[tuple[Floats, Floats]]:
        """Each convex part's points and skinning weights."""
        mesh, has_coat = self._mesh, rng.random() < 0.45
        top = rng.uniform(0.015, 0.055) if has_coat else rng.uniform(0.002, 0.022)
        legs = rng.uniform(0, 0.028)
        slack = {
            "trunk": top,
            "sleeve": 0.7 * top,
            "forearm": 0.35 * top,
            "thigh": legs,
            "shin": legs * rng.uniform(0.6, 1.5),
            "shoe": rng.uniform(0.003, 0.018),
            "head": 0,
        }

        def pushed(vertices: Integers, metres: float) -> tuple[Floats, Floats]:
            return rest[vertices] + metres * mesh.normals[vertices], mesh.weights[vertices]

        def lump(
            bone: str, joint: str, offset: list[float], radii: list[float]
        ) -> tuple[Floats, Floats]:
            points = mesh.joint(rest, joint) + offset + SPHERE * radii
            return points, np.eye(len(BONES))[[_BONE[bone]] * len(points)]

        def hull(*pieces: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
            points, weights = map(np.concatenate, zip(*pieces, strict=True))
            return points, weights

        parts = [pushed(part, slack[name]) for name, own in self._parts.items() for part in own]
        waist = [pushed(part, top) for part in self._parts["trunk"][1:3]]
        crown = pushed(
            self._parts["head"][-1], rng.uniform(0.004, 0.03 if rng.random() < 0.2 else 0.012)
        )
        parts += [crown, hull(*waist)]
        if has_coat or rng.random() < 0.3:  # a hem that hangs below the hips
            hem = mesh.joint(rest, "pelvis")[1] - 0.02 - 0.55 * rng.random() ** 2.2
            parts.append(hull(waist[0], pushed(self._skirt[rest[self._skirt, 1] > hem], top)))
        if has_coat and rng.random() < 0.5:  # a hood or a collar
            parts.append(
                lump(
                    "Spine1",
                    "neck",
                    [0, 0, -rng.uniform(0, 0.08)],
                    rng.uniform(0.06, 0.11, 3).tolist(),
                )
            )
        if hair_m:  # worn loose, or tied up
            drop = hair_m * rng.uniform(0.7, 1) * (rng.random() < 0.7)
            parts.append(
                hull(crown, lump("Head", "head", [0, 0.05 - drop, -0.1], [0.08, 0.05, 0.045]))
            )
        if rng.random() < 0.12:
            parts.append(
                lump(
                    "Spine1",
                    "spine-1",
                    [0, 0, -0.17],
                    (rng.uniform(0.7, 1.2, 3) * [0.17, 0.23, 0.12]).tolist(),
                )
            )
        elif rng.random() < 0.12:
            parts.append(
                lump(
                    "Hips",
                    "pelvis",
                    [rng.choice([-0.22, 0.22]), rng.uniform(-0.3, 0.1), 0],
                    [0.07, 0.15, 0.18],
                )
            )
        return parts

    def _posed(
        self, rest: Floats, points: Floats, weights: Floats, style: Floats
    ) -> tuple[Floats, float]:
        """Pose the points by linear blend skinning, with the lower foot on the ground.

        The stride's length is returned too.
        """
        turns = Rotation.from_rotvec(style.reshape(-1, 3)).as_matrix().reshape(POSES, -1, 3, 3)
        joints = np.array([self._mesh.joint(rest, joint) for _, joint, _ in BONES.values()])
        places = np.zeros((POSES, len(BONES), 3))
        for bone, (parent, *_) in enumerate(BONES.values()):
            if parent:
                above = _BONE[parent]
                places[:, bone] = places[:, above] + turns[:, above] @ (
                    joints[bone] - joints[above]
                )
        shifts = places - np.einsum("pbij,bj->pbi", turns, joints)
        blended = (weights[:, :, None] * points[:, None]).reshape(len(points), -1)
        posed = blended @ turns.swapaxes(2, 3).reshape(POSES, -1, 3) + weights @ shifts
        posed[..., 1] -= posed[..., 1].min(axis=1, keepdims=True)
        lead = places[:, _BONE["LeftFoot"], 2] - places[:, _BONE["RightFoot"], 2]
        return posed.astype(np.float32), 1.1 * float(np.ptp(lead))
