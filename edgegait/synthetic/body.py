"""An articulated body and where its joints are at each moment of a walk.

Body coordinates are in metres: x to the walker's left, y up, z forward.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np

from edgegait.compute.arrays import Floats

_STANCE = 0.6  # share of a cycle that a foot spends on the ground


@dataclass(frozen=True)
class Body:
    """A walker's shape and gait.

    Lengths without a unit are shares of the height, and factors are 1 for an average adult.
    """

    height_m: float = 1.72
    build: float = 1.0
    cadence: float = 112.0  # steps a minute
    speed_m_s: float = 1.3
    limp: float = 0.0  # 0 for an even walk, 1 for a heavy limp
    leg: float = 0.52
    head: float = 1.0
    shoulders: float = 1.0
    belly: float = 1.0
    hips: float = 1.0
    limbs: float = 1.0
    arm: float = 1.0
    stance_width: float = 0.05
    lift: float = 1.0
    sway: float = 1.0
    crouch: float = 0.0
    neck_forward: float = 0.015
    lean_rad: float = 0.04
    toe_out_rad: float = 0.12
    arm_out_rad: float = 0.1
    elbow_rad: float = 0.25
    arm_swing_rad: tuple[float, float] = field(default=(0.3, 0.3))

    @property
    def cycle_s(self) -> float:
        return 120 / self.cadence

    @classmethod
    def random(cls, seed: int) -> Body:
        rng = np.random.default_rng([seed, 1])

        def about(mean: float, spread: float) -> float:
            return mean + spread * float(np.clip(rng.normal(), -2, 2))

        height, cadence, swing = about(1.71, 0.09), about(112, 8), about(0.3, 0.1)
        return cls(
            height_m=height,
            build=about(1.03, 0.1),
            cadence=cadence,
            speed_m_s=about(0.39, 0.03) * height * cadence / 60,
            leg=about(0.515, 0.015),
            head=about(1, 0.06),
            shoulders=about(1, 0.06),
            belly=about(1, 0.1),
            hips=about(1, 0.06),
            limbs=about(1, 0.08),
            arm=about(1, 0.04),
            stance_width=about(0.045, 0.012),
            lift=about(1, 0.2),
            sway=about(1, 0.35),
            crouch=about(0.008, 0.004),
            neck_forward=about(0.02, 0.012),
            lean_rad=about(0.03, 0.04),
            toe_out_rad=about(0.13, 0.09),
            arm_out_rad=about(0.11, 0.04),
            elbow_rad=about(0.27, 0.11),
            arm_swing_rad=(swing * about(1, 0.2), swing * about(1, 0.2)),
        )

    def at_cadence(self, cadence: float) -> Body:
        """The same person at another cadence. Steps lengthen as they quicken."""
        faster = cadence / self.cadence
        return replace(self, cadence=cadence, speed_m_s=self.speed_m_s * faster**1.5)


def joints(body: Body, cycles: float) -> dict[str, Floats]:
    """Joint positions after `cycles` gait cycles, relative to the ground under the body."""
    turn = 2 * math.pi * cycles
    stride = body.speed_m_s * body.cycle_s / body.height_m
    reach = body.leg - 0.04
    dip = reach - math.sqrt(max(reach**2 - (0.235 * stride) ** 2, 0.01))
    low = 0.5 + 0.5 * math.cos(2 * turn - 0.3)
    hitch = body.limp * 0.015 * (1 + math.sin(turn))
    pelvis = np.array(
        [0.011 * body.sway * math.sin(turn), body.leg - body.crouch - dip * low - hitch, 0]
    )
    spine = np.array([0.05 * body.limp * math.sin(turn), 1, math.tan(body.lean_rad)])
    neck = pelvis + spine * (0.835 - body.leg)
    points = {
        "pelvis": pelvis,
        "neck": neck,
        "head": neck + np.array([0, 0.165 - 0.068 * body.head, body.neck_forward]),
    }
    for side, sign, swing in zip("lr", (1, -1), body.arm_swing_rad, strict=True):
        phase = (cycles + (0.5 + 0.07 * body.limp) * (sign < 0)) % 1
        lift = body.lift * (1 - 0.6 * body.limp * (sign < 0))
        hip = pelvis + np.array([sign * 0.048 * body.hips * body.build, 0, 0])
        leg = _leg(body, hip, sign, _ankle_path(phase, stride, lift), _foot_pitch(phase))
        limbs = leg | _arm(body, neck, sign, -swing * math.cos(2 * math.pi * phase))
        points |= {f"{name}_{side}": point for name, point in limbs.items()}
    return {name: point * body.height_m for name, point in points.items()}


def _ankle_path(phase: float, stride: float, lift: float) -> tuple[float, float]:
    """Height and forward position of an ankle; the foot does not slide while it is down."""
    swing = max(phase - _STANCE, 0) / (1 - _STANCE)
    forward = stride * (0.235 - phase + swing * swing * (3 - 2 * swing))
    heights = [0, 0, 0.012, 0.06, 0.095 * lift, 0.045 * lift, 0.012, 0]
    up = np.interp(phase, [0, 0.3, 0.45, 0.6, 0.7, 0.82, 0.92, 1], heights)
    roll = np.interp(phase, [0, 0.4, 0.6, 1], [0, 0, 0.05, 0])
    return 0.04 + float(up), forward + float(roll)


def _foot_pitch(phase: float) -> float:
    pitches = [0.35, 0, 0, -0.2, -0.95, -1.05, -0.35, 0.35]
    return float(np.interp(phase, [0, 0.1, 0.3, 0.45, 0.6, 0.68, 0.84, 1], pitches))


def _leg(
    body: Body, hip: Floats, sign: int, path: tuple[float, float], pitch: float
) -> dict[str, Floats]:
    bone = (body.leg - 0.04) / 2
    down = np.array([sign * body.stance_width, *path]) - hip
    length = float(np.linalg.norm(down))
    down, length = down / length, min(length, 2 * bone)
    ankle = hip + down * length
    bend = math.sqrt(bone**2 - (length / 2) ** 2)
    foot = np.array([sign * math.sin(body.toe_out_rad), math.sin(pitch), math.cos(pitch)])
    sole = ankle + 0.02 * np.array([0, -math.cos(pitch), math.sin(pitch)])
    return {
        "hip": hip,
        "knee": hip + down * length / 2 + bend * np.array([0, down[2], -down[1]]),
        "ankle": ankle,
        "heel": sole - 0.015 * foot,
        "toe": sole + 0.1 * foot,
    }


def _arm(body: Body, neck: Floats, sign: int, swing: float) -> dict[str, Floats]:
    def hanging(angle: float, out: float) -> Floats:
        return np.asarray(body.arm * np.array([sign * out, -math.cos(angle), math.sin(angle)]))

    shoulder = neck + np.array([sign * 0.098 * body.shoulders * body.build**0.7, -0.035, 0])
    elbow = shoulder + 0.17 * hanging(0.8 * swing - 0.08, body.arm_out_rad)
    forearm = hanging(swing + body.elbow_rad + 0.6 * max(swing, 0), body.arm_out_rad / 2)
    wrist = elbow + 0.14 * forearm
    return {"shoulder": shoulder, "elbow": elbow, "wrist": wrist, "hand": wrist + 0.06 * forearm}
