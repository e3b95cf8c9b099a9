"""The papers' methods beside the network, and their authors' own experiments."""

from __future__ import annotations

import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from edgegait.baselines import emd, gait_method
from edgegait.baselines.markers import read_markers
from edgegait.baselines.matcher import rows_of
from edgegait.baselines.method import Method
from edgegait.compute.arrays import Floats, unit
from edgegait.gait.cycles import Cycle, cycles_of
from edgegait.lab import datasets
from edgegait.lab.evaluation.figures import Bench, Figure
from edgegait.lab.evaluation.masks import CONDITIONS
from edgegait.lab.evaluation.site import door_with
from edgegait.lab.evaluation.video import kth_walks
from edgegait.recognition.decision import belief
from edgegait.roster.records import NewWalk

_TIMED_WALKS = 50
COLUMNS = [
    "Matcher",
    "Same view",
    "Cross-view",
    "Door",
    "KTH first",
    "KTH named",
    "KTH wrong",
    "KTH false alarm",
    "Fit, s",
    "Match, ms",
    "Memory, MB",
]


class Cosine(Method):
    """The network's vectors, matched as the papers' features are."""

    def _fit(self, rows: Floats) -> None:
        self._gallery = unit(rows)

    def _scores(self, rows: Floats) -> Floats:
        return self._by_person(rows @ self._gallery.T)


@dataclass(frozen=True)
class Described:
    kind: type[Method]
    walks: list[datasets.CasiaWalk]
    rows: list[Floats]  # empty for a walk without a cycle
    describing_s: float  # a walk

    def where(self, test: Callable[[datasets.CasiaWalk], bool]) -> list[int]:
        return [index for index, walk in enumerate(self.walks) if test(walk)]

    def fit(self, gallery: Sequence[int]) -> tuple[Method, Floats]:
        """With the people that its columns stand for."""
        usable = [index for index in gallery if len(self.rows[index])]
        people = [self.walks[index].person for index in usable]
        return self.kind.of([self.rows[index] for index in usable], people), np.unique(people)

    def match(self, gallery: Sequence[int], probes: Sequence[int]) -> tuple[Floats, Floats]:
        """Whether each probe's own person comes first, and its best score."""
        (method, people), seen = self.fit(gallery), [len(self.rows[i]) > 0 for i in probes]
        scores = np.full((len(probes), len(people)), -np.inf)
        scores[seen] = method.walk_scores([self.rows[i] for i in probes if len(self.rows[i])])
        is_first = people[scores.argmax(axis=1)] == [self.walks[index].person for index in probes]
        return is_first & seen, scores.max(axis=1)


@cache
def _casia(bench: Bench) -> tuple[list[datasets.CasiaWalk], list[list[Cycle]]]:
    walks = list(datasets.casia_b(bench.data, datasets.VALIDATION_PEOPLE))
    return walks, [cycles_of(walk.masks, datasets.FPS, None) for walk in walks]


def _described(bench: Bench, name: str) -> Described:
    (walks, cycles), start = _casia(bench), time.process_time()
    if name == "network":
        embeddings = map(bench.model.vector, cycles)
        kind: type[Method] = Cosine
        rows = [np.empty(0) if s is None else s[None] for s in embeddings]
    else:
        kind = method = gait_method(name)
        rows = [rows_of(method, own) for own in cycles]
    return Described(kind, walks, rows, (time.process_time() - start) / len(walks))


def _closed_set(data: Described) -> tuple[list[float], list[float]]:
    """Rank-1 by condition, at the same view and across views."""
    probes = data.where(lambda walk: not walk.in_gallery)
    views, conditions = np.array(
        [(data.walks[i].view, CONDITIONS.index(data.walks[i].condition)) for i in probes]
    ).T
    table = []
    for view in np.unique(views):
        is_first = data.match(data.where(lambda w, v=view: w.in_gallery and w.view == v), probes)[0]  # type: ignore[misc]
        table.append(
            [
                [is_first[(views == v) & (conditions == c)].mean() for c in range(3)]
                for v in np.unique(views)
            ]
        )
    same = np.eye(len(table), dtype=bool)
    return np.array(table)[same].mean(axis=0).tolist(), np.array(table)[~same].mean(axis=0).tolist()


def _door(data: Described) -> list[float]:
    trials = []
    for view, parity in product(range(0, 181, 18), (0, 1)):
        here = [i for i, walk in enumerate(data.walks) if walk.view == view]
        gallery = [
            i for i in here if data.walks[i].in_gallery and data.walks[i].person % 2 == parity
        ]
        probes = [i for i in here if not data.walks[i].in_gallery]
        for index, is_first, score in zip(probes, *data.match(gallery, probes), strict=True):
            trials.append(
                (data.walks[index], data.walks[index].person % 2 == parity, is_first, score)
            )
    threshold = np.quantile(
        [score for _, enrolled, _, score in trials if not enrolled], 0.99, method="higher"
    )
    return [
        float(
            np.mean(
                [
                    first and score > threshold
                    for w, enrolled, first, score in trials
                    if enrolled and w.condition == c
                ]
            )
        )
        for c in CONDITIONS
    ]


def _costs(data: Described) -> list[str]:
    """For 25 people with four walks each. Fitting includes describing those walks."""
    gallery, start = (
        data.where(lambda walk: walk.in_gallery and walk.view == 90),
        time.process_time(),
    )
    method, fitted = data.fit(gallery)[0], time.process_time()
    for index in gallery[:_TIMED_WALKS]:
        method.walk_scores([data.rows[index]])
    match_s = (time.process_time() - fitted) / _TIMED_WALKS + data.describing_s
    fit_s = fitted - start + len(gallery) * data.describing_s
    return [f"{fit_s:.1f}", f"{1000 * match_s:.1f}", f"{len(pickle.dumps(method)) / 2**20:.2f}"]


def _kth(bench: Bench, name: str) -> list[float]:
    """The video protocol, with each matcher's own thresholds, on the passes that vision found."""
    clips, outcomes = kth_walks(bench), []
    people = sorted({clip[:8] for clip in clips})
    for half in people[::2], people[1::2]:
        enrolled = {
            who: [
                NewWalk("", "", 0, w.pack())
                for c in clips
                if c.startswith(who) and c[-1] == "a"
                for w in clips[c]
                if w.times
            ]
            for who in half
        }
        with door_with(replace(bench, matcher=name), enrolled) as door:
            for clip, walk in ((c, w) for c in clips if c[-1] == "b" for w in clips[c]):
                cues = door.recogniser.weigh(door.recogniser.probe(walk))
                first = belief(cues, 1).person if cues else None
                outcomes.append((clip[:8], clip[:8] in half, first, door.recogniser.verdict(cues)))
    own = [(who, first, verdict) for who, enrolled, first, verdict in outcomes if enrolled]
    shares = (
        [first == who for who, first, _ in own],
        [verdict.person == who for who, _, verdict in own],
        [verdict.person not in (None, who) for who, *_, verdict in outcomes],
        [verdict.status == "stranger" for *_, verdict in own],
    )
    return [float(np.mean(share)) for share in shares]


def table(bench: Bench, names: Sequence[str]) -> Iterator[str]:
    """Markdown rows. A triple is normal, bag and coat; shares are in per cent."""
    yield f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|"
    for name in names:
        data = _described(bench, name)
        triples = ("/".join(f"{100 * x:.0f}" for x in t) for t in (*_closed_set(data), _door(data)))
        cells = [
            f"`{name}`",
            *triples,
            *(f"{100 * x:.1f}" for x in _kth(bench, name)),
            *_costs(data),
        ]
        yield f"| {' | '.join(cells)} |"


def vaidya(bench: Bench) -> Iterator[Figure]:
    """Groups of ten, trained on every condition at three views, and probed at three others."""
    probed = {("nm", 162), ("cl", 126), ("bg", 72)}
    for name in "gei", "gei-pca-mda", "network":
        data, rights = _described(bench, name), []
        for first in range(0, len(everyone := list(datasets.VALIDATION_PEOPLE)), 5):
            group = (everyone * 2)[first : first + 10]
            gallery = [
                i
                for i, w in enumerate(data.walks)
                if w.person in group and w.view in (36, 90, 144) and w.take == 1
            ]
            probes = [
                i
                for i, w in enumerate(data.walks)
                if w.person in group and (w.condition, w.view) in probed and w.take == 2
            ]
            rights += data.match(gallery, probes)[0].tolist()
        yield Figure.share(name, rights)


def kuchi(bench: Bench) -> Iterator[Figure]:
    """Each CMU walk is left out in turn. Noise is added to every sample of every marker."""
    paths = sorted(datasets.existing(bench.data / "cmu-mocap").glob("*.csv"))
    recorded, owners = list(map(read_markers, paths)), np.array([int(p.name[:2]) for p in paths])
    rng = np.random.default_rng(0)
    for noise_m, decompose in product((0, 0.02), (True, False)):
        noisy = [
            replace(m, points=m.points + rng.normal(0, noise_m, m.points.shape)) for m in recorded
        ]
        walks = [
            np.array([emd.spectra(c, decompose=decompose) for c in emd.marker_cycles(m)])
            for m in noisy
        ]
        singly, fused = [], []
        for index, walk in enumerate(walks):
            rest = [i for i, other in enumerate(walks) if i != index and len(other)]
            method = emd.Emd.of([walks[i] for i in rest], owners[rest])
            odds = (
                method.by_marker(walk).mean(axis=1)
                if len(walk)
                else np.full((len(recorded[0].names), 1), np.nan)
            )
            truth = np.unique(owners).searchsorted(owners[index]) if len(walk) else -1
            singly.append(odds.argmax(axis=1) == truth)
            fused.append(odds.sum(axis=0).argmax() == truth)
        label = f"{'modes' if decompose else 'plain Fourier'}, noise {100 * noise_m:g} cm"
        yield Figure.share(f"{label}: fused", fused)
        shares = np.mean(singly, axis=0)
        for how, share in ("worst", shares.min()), ("mean", shares.mean()), ("best", shares.max()):
            yield Figure(f"{label}: {how} single marker", share, len(paths))
