"""Living with a door: an owner who answers for missed visits, and walking that slows over weeks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from datetime import datetime

import numpy as np

from edgegait.capture.sources import open_source
from edgegait.history.records import Stride
from edgegait.history.weeks import walking
from edgegait.lab.evaluation.figures import Bench, Figure
from edgegait.lab.evaluation.site import door_with, play, takes_of
from edgegait.lab.evaluation.video import kth_passes
from edgegait.lab.footage import Frames
from edgegait.people.api import People
from edgegait.people.recorder import Recorder
from edgegait.pipeline import Pipeline
from edgegait.synthetic.doorway import DOORWAY, approach

_FAMILY = 4
_WEEKS, _WALKS_A_WEEK, _WALKERS, _SLOWING, _FPS = 8, 3, 20, 0.15, 12
_MONDAY = datetime(2024, 1, 1, 12).timestamp()


def teaching(bench: Bench) -> Iterator[Figure]:
    """Families of four are enrolled on KTH's first scenario, and then play the other three.

    In each of those, the owner answers for each person's first missed visit that shows a walk.
    """
    clips = {name: sorted(own) for name, own in sorted(kth_passes(bench).items())}
    people = list(clips)
    families = [people[at : at + _FAMILY] for at in range(0, len(people) - _FAMILY + 1, _FAMILY)]
    for answers in False, True:
        named = [
            pair
            for family in families
            for pair in _later_visits(bench, {name: clips[name] for name in family}, answers)
        ]
        note = "with answers" if answers else "without"
        yield Figure.share(f"{note}: named rightly", (said == truth for truth, said in named))
        wrong = (said not in (None, truth) for truth, said in named)
        yield Figure.share(f"{note}: a wrong name", wrong)


def _later_visits(
    bench: Bench, family: dict[str, list[str]], answers: bool
) -> Iterator[tuple[str, str | None]]:
    """Who it was and who the door said, for every visit but those that were answered for."""

    def scenario(name: str, label: str) -> Iterator[Frames]:
        return (open_source(clip).frames() for clip in family[name] if f"_{label}_" in clip[-9:])

    enrolled = {
        name: [take.walk for frames in scenario(name, "d1") for take in takes_of(bench, frames)]
        for name in family
    }
    with door_with(bench, enrolled) as pipeline:
        folder = pipeline.recogniser.roster.folder
        pipeline.settings = pipeline.settings.changed({"review_hours": 1})
        recorder = Recorder(folder, pipeline, lambda *_: None)
        with closing(recorder), People(folder, pipeline.settings) as owner:
            for label in "d2", "d3", "d4":
                for name in filter(enrolled.get, family):
                    may_answer = answers
                    for id_, said in _visits(pipeline, recorder, scenario(name, label)):
                        if may_answer and not said and owner.teach(id_, name).learnt:
                            may_answer = False
                        else:
                            yield name, said


def _visits(
    pipeline: Pipeline, recorder: Recorder, clips: Iterator[Frames]
) -> Iterator[tuple[str, str | None]]:
    """Each is in the history before it is given, and the next frame waits for the owner."""
    for frames in clips:
        for frame in *frames, None:
            messages = pipeline.process(*frame) if frame else pipeline.finish()
            if ended := [message.stamped() for message in messages if message.phase == "ended"]:
                recorder.note(ended)
                recorder.flush()
                yield from ((visit.id, visit.person) for visit in ended)


def slowing(bench: Bench) -> Iterator[Figure]:
    """Rendered people walk to a door that is not calibrated, so that only cadence can tell."""
    with door_with(bench, {}) as pipeline:
        for note, loss, walkers in ("slowing", _SLOWING, _WALKERS // 2), ("steady", 0, _WALKERS):
            records = (list(_strides(pipeline, 300 + person, loss)) for person in range(walkers))
            yield Figure.share(f"{note}: flagged", (bool(walking("", r).changes) for r in records))


def _strides(pipeline: Pipeline, person: int, loss: float) -> Iterator[Stride]:
    for week, pace in enumerate(np.linspace(1, 1 - loss, _WEEKS).tolist()):
        for day in range(_WALKS_A_WEEK):
            walk = approach(person, days := 7 * week + day, pace=pace)
            for visit in play(pipeline, DOORWAY.film([walk], _FPS)):
                if visit.phase == "ended" and (cadence := visit.traits.get("cadence")):
                    yield Stride(_MONDAY + 86400 * days, cadence.value, None, None, None)
