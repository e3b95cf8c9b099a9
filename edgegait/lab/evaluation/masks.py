"""Recognition from ready-made masks: CASIA-B's validation people, and CASIA-A."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.gait.cycles import cycles_of
from edgegait.lab import datasets
from edgegait.lab.evaluation.figures import Bench, Figure
from edgegait.lab.trials import Embedded, Trials, embed_casia, random_trials
from edgegait.recognition.decision import Cue, decide

CONDITIONS = ("nm", "bg", "cl")
ROSTER_SIZES = (1, 5, 20)


def ranks(walks: Embedded, condition: str, probe_view: int, gallery_view: int) -> Floats:
    """Each probe's place for its own person, from 0. A probe without a cycle comes last."""
    probes = ~walks.enrolled & (walks.condition == condition) & (walks.view == probe_view)
    cosines, people = walks.cosines(probes, walks.enrolled & (walks.view == gallery_view))
    own = np.where(walks.person[probes, None] == people, cosines, -2).max(axis=1, keepdims=True)
    places: Floats = (cosines >= own).sum(axis=1) - 1.0
    return places


def rank_1_by_view(walks: Embedded, condition: str) -> Floats:
    views = np.unique(walks.view)
    return np.array([[(ranks(walks, condition, p, g) == 0).mean() for g in views] for p in views])


def cross_view_figures(walks: Embedded, note: str = "") -> Iterator[Figure]:
    for condition in CONDITIONS:
        table = rank_1_by_view(walks, condition)
        probes = int((~walks.enrolled & (walks.condition == condition)).sum())
        yield Figure(
            f"{condition.upper()}{note}", table[~np.eye(len(table), dtype=bool)].mean(), probes
        )


def cross_view(bench: Bench) -> Iterator[Figure]:
    yield from cross_view_figures(bench.validation)


def scant(bench: Bench) -> Iterator[Figure]:
    walks = list(datasets.casia_b(bench.data, datasets.VALIDATION_PEOPLE))
    yield from cross_view_figures(embed_casia(bench.model, walks, one_cycle=True), ", one cycle")
    yield from cross_view_figures(embed_casia(bench.model, walks, every=2), ", 12.5 fps")


def door_scores(walks: Embedded) -> tuple[Floats, dict[str, Floats]]:
    """Strangers' best cosines; and by condition those of enrolled walks, -1 if wrongly named."""
    strangers: list[float] = []
    enrolled: dict[str, list[float]] = {condition: [] for condition in CONDITIONS}
    for parity in 0, 1:
        for view in np.unique(walks.view):
            probes = ~walks.enrolled & (walks.view == view)
            cosines, people = walks.cosines(
                probes, walks.enrolled & (walks.view == view) & (walks.person % 2 == parity)
            )
            for person, condition, row in zip(
                walks.person[probes], walks.condition[probes], cosines, strict=True
            ):
                if person % 2 != parity:
                    strangers.append(row.max())
                else:
                    enrolled[condition].append(row.max() if people[row.argmax()] == person else -1)
    return np.array(strangers), {
        condition: np.array(scores) for condition, scores in enrolled.items()
    }


def door(bench: Bench) -> Iterator[Figure]:
    strangers, enrolled = door_scores(bench.validation)
    threshold = np.quantile(strangers, 0.99, method="higher")
    for condition, scores in enrolled.items():
        yield Figure.share(f"{condition.upper()} named rightly", scores > threshold)


def decision_figures(trials: Trials, name: str, walks: int) -> Iterator[Figure]:
    """Walks recur under several rosters, so intervals rest on the number of `walks`."""
    names = [str(column) for column in range(trials.log_ratios.shape[1])]
    verdicts = [decide([Cue("gait", names, row)], len(names)) for row in trials.log_ratios]
    named = np.array([int(verdict.person or -1) for verdict in verdicts])
    alarm = np.array([verdict.status == "stranger" for verdict in verdicts])
    strangers, enrolled = trials.is_stranger, ~trials.is_stranger

    def figure(what: str, outcomes: Floats) -> Figure:
        return Figure(f"{name}: {what}", outcomes.mean(), min(walks, len(outcomes)))

    yield figure("strangers let through", named[strangers] >= 0)
    yield figure("strangers called stranger", alarm[strangers])
    yield figure("enrolled named rightly", (named == trials.truth)[enrolled])
    yield figure("enrolled named wrongly", ((named >= 0) & (named != trials.truth))[enrolled])
    yield figure("enrolled called stranger", alarm[enrolled])
    # Confidence assumes that half of all visitors are strangers, so weigh the cases to match.
    answered, right = alarm | (named >= 0), np.where(alarm, strangers, named == trials.truth)
    weights = np.where(strangers, enrolled.sum(), strangers.sum()) * answered
    if weights.any():
        claimed = np.array([verdict.confidence for verdict in verdicts])
        yield Figure(
            f"{name}: confidence less share right", np.average(claimed - right, weights=weights)
        )


def roster_figures(bench: Bench, walks: Embedded, sizes: Iterable[int]) -> Iterator[Figure]:
    """For few people, where it takes many rosters to draw each of them equally often."""
    for size in sizes:
        trials = random_trials(bench.model, walks, size, 40)
        yield from decision_figures(trials, f"{size} enrolled", int((~walks.enrolled).sum()))


def rosters(bench: Bench) -> Iterator[Figure]:
    walks = bench.validation
    for other_view in False, True:
        for size in ROSTER_SIZES:
            trials = random_trials(bench.model, walks, size, 6, other_view=other_view)
            name = f"{size} enrolled at {'another' if other_view else 'the same'} view"
            yield from decision_figures(trials, name, int((~walks.enrolled).sum()))


def casia_a(bench: Bench) -> Iterator[Figure]:
    files = sorted(datasets.existing(bench.data / "casia-a").glob("*.npz"))
    walks = Embedded.of(
        bench.model,
        (
            (person, "nm", int(key[:2]), key[-1] in "12", cycles_of(masks, datasets.FPS, None))
            for person, path in enumerate(files)
            for key, masks in datasets.packed_masks(path)
        ),
    )
    for view in np.unique(walks.view):
        yield Figure.share(f"direction {view:02}", ranks(walks, "nm", view, view) == 0)
    yield from roster_figures(bench, walks, (1, 5))
