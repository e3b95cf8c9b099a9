"""Normal or abnormal gait. `python -m` this module with DATA and a file writes the rule to ship."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from edgegait.baselines.markers import Markers
from edgegait.compute.arrays import Floats
from edgegait.config import Settings
from edgegait.gait.cycles import cycles_of
from edgegait.gait.walk import Walk
from edgegait.lab import datasets
from edgegait.lab.evaluation.figures import Bench, Figure
from edgegait.lab.evaluation.video import kth_walks
from edgegait.lab.replay import Replay
from edgegait.people.enrolment import tracklets_in
from edgegait.synthetic.camera import Camera
from edgegait.synthetic.figure import Outfit
from edgegait.synthetic.scene import Scene
from edgegait.traits.bayes import Bayes
from edgegait.traits.measures import angles, two_sided
from edgegait.traits.regularity import NORMAL, abnormality, regularity, shipped_rule, walk_pattern

_FPS = 15
_FILMED_TAKES = {NORMAL: 12}  # and four of each disorder
_SIDE_ON = Camera(1.2, 4, 40)


@dataclass(frozen=True)
class Example:
    person: int
    kind: str
    pattern: Floats | None


def joint_pattern(markers: Markers) -> Floats:
    """Both planes, which a camera at the side cannot give. It does not depend on speed."""
    pelvis, size = markers["pelvis"], np.median(markers["head"][:, 1])
    sides = []
    for side, outward in ("l", 1), ("r", -1):
        leg = np.stack(
            [markers[f"{j}_{side}"] - pelvis for j in ("hip", "knee", "ankle", "toe")], 1
        )
        leg, trunk = (
            leg * [outward, 1, 1] / size,
            (markers[f"shoulder_{side}"] - pelvis) * [outward, 1, 1] / size,
        )
        bends = angles(leg[..., 2] + 1j * leg[..., 1])[:, :2] / 100
        sides.append(np.column_stack([bends, leg[:, :3].reshape(len(leg), -1), trunk]))
    return two_sided(np.stack(sides, axis=1))


def _slowed(markers: Markers) -> Markers:
    return replace(markers, seconds=2 * markers.seconds)


def pattern_of(walks: list[Walk]) -> Floats | None:
    return walk_pattern([cycle for walk in walks if walk.is_side_on for cycle in walk.cycles()])


def film(walk: datasets.GistWalk, markers: Markers) -> list[Walk]:
    seed = 20 * walk.person + walk.take
    actor = Replay(markers, outfit=replace(Outfit.random(seed), bag=None, coat=0))
    return [
        p.walk() for p in tracklets_in("", Scene(_SIDE_ON, seed).film([actor], _FPS), Settings())
    ]


@cache
def _filmed(data: Path) -> list[Example]:
    chosen = (w for w in datasets.gist(data) if w.take <= _FILMED_TAKES.get(w.kind, 4))
    return [Example(w.person, w.kind, pattern_of(film(w, w.markers))) for w in chosen]


@cache
def _real(data: Path) -> list[Example]:
    """Real outlines of ordinary walks, which rendered ones do not quite resemble."""
    return [
        Example(
            -1,
            f"{NORMAL} {walk.condition}",
            walk_pattern(cycles_of(walk.masks[::2], datasets.FPS / 2, None)),
        )
        for walk in datasets.casia_b(data, datasets.TRAINING_PEOPLE)
        if walk.view in (72, 90, 108) and walk.take == 1
    ]


def fit_rule(examples: list[Example]) -> Bayes:
    seen = [example for example in examples if example.pattern is not None]
    return Bayes.fit(np.array([e.pattern for e in seen]), [e.kind for e in seen])


def _left_out(training: list[Example], probes: list[Example]) -> dict[bool, list[bool | None]]:
    """By whether it is abnormal, if each probe was called so by a rule made without its person."""
    rules = {
        p: fit_rule([e for e in training if e.person != p]) for p in {e.person for e in probes}
    }
    called: dict[bool, list[bool | None]] = {False: [], True: []}
    for e in probes:
        answer = None if e.pattern is None else bool(abnormality(rules[e.person], e.pattern) > 0.5)
        called[e.kind != NORMAL].append(answer)
    return called


def _figures(
    training: list[Example], probes: list[Example], slow: list[Example]
) -> Iterator[Figure]:
    called = _left_out(training, probes)
    rights = [
        Figure.share(f"{name} called so", (c is truth for c in called[truth]))
        for name, truth in (("normal", False), ("abnormal", True))
    ]
    yield Figure("balanced accuracy", (rights[0].value + rights[1].value) / 2)
    yield from rights
    answers = _left_out(training, slow)[False]
    yield Figure.share("normal at half speed, called abnormal", answers)
    yield Figure.share("normal at half speed, no label", (answer is None for answer in answers))


def gist_joints(bench: Bench) -> Iterator[Figure]:
    walks = list(datasets.gist(bench.data))
    examples = [Example(w.person, w.kind, joint_pattern(w.markers)) for w in walks]
    slow = [
        Example(
            w.person,
            w.kind,
            joint_pattern(
                replace(
                    w.markers,
                    points=_slowed(w.markers).at(np.arange(0, 2 * w.markers.seconds[-1], 1 / 30)),
                )
            ),
        )
        for w in walks
        if w.kind == NORMAL
    ]
    return _figures(examples, examples, slow)


def gist_video(bench: Bench) -> Iterator[Figure]:
    """No label counts as a miss."""
    chosen = (w for w in datasets.gist(bench.data) if w.kind == NORMAL and w.take <= 4)
    slow = [Example(w.person, w.kind, pattern_of(film(w, _slowed(w.markers)))) for w in chosen]
    filmed = _filmed(bench.data)
    yield from _figures(filmed + _real(bench.data), filmed, slow)
    changed: dict[bool, list[bool]] = {False: [], True: []}
    for person in {example.person for example in filmed}:
        rule = fit_rule([e for e in filmed + _real(bench.data) if e.person != person])
        own = [
            (e.kind != NORMAL, e.pattern)
            for e in filmed
            if e.person == person and e.pattern is not None
        ]
        own.sort(key=lambda pair: pair[0])
        for is_abnormal, pattern in own[3:]:
            traits = regularity(pattern, [enrolled for _, enrolled in own[:3]], rule)
            changed[is_abnormal].append(traits["gait_change"].label == "changed")
    yield Figure.share("normal, called changed from their own", changed[False])
    yield Figure.share("abnormal, called changed from their own", changed[True])


def kth_regularity(bench: Bench) -> Iterator[Figure]:
    patterns = [pattern_of([walk]) for walks in kth_walks(bench).values() for walk in walks]
    yield Figure.share(
        "called abnormal",
        (p is not None and abnormality(shipped_rule(), p) > 0.5 for p in patterns),
    )
    yield Figure.share("no label", (p is None for p in patterns))


if __name__ == "__main__":
    rule = fit_rule(_filmed(Path(sys.argv[1])) + _real(Path(sys.argv[1])))
    means, whitenings = np.round(rule.means, 5).tolist(), np.round(rule.whitenings, 2).tolist()
    Path(sys.argv[2]).write_bytes(msgspec.json.encode(Bayes(rule.classes, means, whitenings)))
