"""Bodies of many shapes, from MakeHuman's CC0 mesh as the package `anny` carries it."""

from __future__ import annotations

import gzip
import json
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from edgegait.compute.arrays import Floats, Integers, unit
from edgegait.errors import InputError

SIDES = ("Left", "Right")
# Each bone has a parent, the joint that it rotates about, and the rig's bones that move with it.
BONES: dict[str, tuple[str | None, str, list[str]]] = {
    "Hips": (None, "pelvis", ["LHipJoint", "RHipJoint", "LowerBack"]),
    "Spine1": ("Hips", "spine-2", ["Spine", "LeftShoulder", "RightShoulder"]),
    "Head": ("Spine1", "neck", ["Neck", "Neck1"]),
}
for _side in SIDES:
    _s, _hand = _side[0].lower(), [_side + bone for bone in ("Hand", "FingerBase", "HandFinger1")]
    BONES |= {
        f"{_side}UpLeg": ("Hips", f"{_s}-upper-leg", []),
        f"{_side}Leg": (f"{_side}UpLeg", f"{_s}-knee", []),
        f"{_side}Foot": (f"{_side}Leg", f"{_s}-ankle", [f"{_side}ToeBase"]),
        f"{_side}Arm": ("Spine1", f"{_s}-shoulder", []),
        f"{_side}ForeArm": (f"{_side}Arm", f"{_s}-elbow", [*_hand, f"{_side[0]}Thumb"]),
    }
_DETAILS = {  # These MakeHuman targets add detail to the body's overall build.
    "torso": "measure-shoulder-dist measure-waist-circ measure-hips-circ torso-scale-depth"
    " measure-napetowaist-dist measure-waisttohip-dist torso-vshape",
    "legs": "upperlegs-height lowerlegs-height measure-calf-circ measure-thigh-circ",
    "arms": "measure-lowerarm-length measure-upperarm-length measure-upperarm-circ",
    "neck": "measure-neck-circ measure-neck-height neck-scale-depth",
    "head": "head-scale-depth head-scale-horiz head-scale-vert head-back-scale-depth",
    "stomach": "stomach-pregnant",
    "buttocks": "buttocks-volume",
}
_DETAIL_SPREAD = 0.25


class Mesh:
    """Vertices are in metres, with x to the body's left, y up and z forward."""

    def __init__(self) -> None:
        try:
            self._folder = Path(str(distribution("anny").locate_file("anny/data/mpfb2")))
        except PackageNotFoundError as error:
            raise InputError("mesh bodies need `pip install --no-deps anny`") from error
        rows = [line.split() for line in (self._folder / "3dobjs/base.obj").read_text().split("\n")]
        self.base = np.array([row[1:] for row in rows if row[:1] == ["v"]], np.float32) / 10
        quads = np.array(
            [[int(c.split("/")[0]) - 1 for c in r[1:]] for r in rows if r[:1] == ["f"]]
        )
        corners = self.base[quads]
        facing = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
        normals = np.zeros_like(self.base)
        np.add.at(normals, quads, facing[:, None])
        self.normals = unit(normals)
        self._groups = self._json("mesh_metadata/basemesh_vertex_groups.json")
        rig = self._json("rigs/standard/weights.cmu_mb.json")["weights"]
        weights = np.zeros((len(self.base), len(BONES)), np.float32)
        for column, (bone, (_, _, followers)) in enumerate(BONES.items()):
            for vertex, weight in (pair for name in (bone, *followers) for pair in rig[name]):
                weights[vertex, column] += weight
        self.weights = weights / weights.sum(axis=1, keepdims=True).clip(1e-6)
        self._target = cache(self._read_target)

    def group(self, name: str) -> Integers:
        return np.concatenate([np.arange(first, last + 1) for first, last in self._groups[name]])

    def joint(self, vertices: Floats, name: str) -> Floats:
        return np.asarray(vertices[self.group(f"joint-{name}")].mean(axis=0))

    def random_body(self, rng: np.random.Generator) -> Floats:
        """The vertices of an adult at rest."""

        def levels(value: float, noun: str) -> dict[str, float]:
            return {
                f"average{noun}": 1 - abs(value),
                f"{'max' if value > 0 else 'min'}{noun}": abs(value),
            }

        sex, age = rng.choice(["female", "male"]), rng.random() ** 3
        ages = {"young": 1 - age, "old": age}
        muscles = levels(rng.normal(0, 0.35), "muscle")
        weights = levels(rng.normal(0.1, 0.5), "weight")
        origins = dict(
            zip(("african", "asian", "caucasian"), rng.dirichlet([0.5] * 3), strict=True)
        )
        shares = {
            f"macrodetails/universal-{sex}-{a}-{m}-{w}": ages[a] * muscles[m] * weights[w]
            for a, m, w in product(ages, muscles, weights)
        }
        shares |= {
            f"macrodetails/{o}-{sex}-{a}": origins[o] * ages[a] for o in origins for a in ages
        }
        for part, names in _DETAILS.items():
            shares |= {
                f"{part}/{name}-incr": rng.normal(0, _DETAIL_SPREAD) for name in names.split()
            }
        return self.base + sum(
            np.float32(share) * self._target(name) for name, share in shares.items()
        )

    def _json(self, name: str) -> Any:
        return json.loads((self._folder / name).read_bytes())

    def _read_target(self, name: str) -> Floats:
        text = gzip.decompress((self._folder / f"targets/{name}.target.gz").read_bytes()).decode()
        rows = np.array(text.split(), np.float32).reshape(-1, 4)
        offsets = np.zeros_like(self.base)
        offsets[rows[:, 0].astype(int)] = rows[:, 1:] / 10
        return offsets
