"""A throw-away door, at which protocols enrol people and play them through the real pipeline."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from edgegait.compute.arrays import Image
from edgegait.config import Settings
from edgegait.errors import InputError
from edgegait.events import Visit
from edgegait.face.models import FaceEmbedding
from edgegait.face.tracker import FaceTrack
from edgegait.gait.walk import Walk
from edgegait.lab.datasets import FPS
from edgegait.lab.evaluation.figures import Bench, Figure
from edgegait.lab.footage import Frames
from edgegait.matchers import face_models_of
from edgegait.people.enrolment import EmbeddedWalk, read_clip
from edgegait.pipeline import Pipeline
from edgegait.roster.records import NewWalk
from edgegait.roster.store import Roster
from edgegait.tracking.tracklet import Progress
from edgegait.vision.boxes import Box


@dataclass(frozen=True)
class Pass:
    person: str
    enrolled: bool
    messages: list[Visit]

    @property
    def visits(self) -> list[Visit]:
        return [message for message in self.messages if message.phase == "ended"]

    @property
    def names(self) -> set[str]:
        return {visit.person for visit in self.visits if visit.person}


def takes_of(bench: Bench, frames: Frames) -> list[EmbeddedWalk]:
    """A clip that `enrol` would refuse gives nothing."""
    try:
        return read_clip("clip", frames, bench.settings, bench.model).takes
    except InputError:
        return []


def stored(masks: Image) -> NewWalk:
    """A data set's masks, as if they had been enrolled."""
    box = Box(0, 0, masks.shape[2], masks.shape[1])
    times = [1000 * index // FPS for index in range(len(masks))]
    return NewWalk("", "", 0, Walk(box, times, [box] * len(masks), list(masks)).pack())


@contextmanager
def door_with(
    bench: Bench,
    people: Mapping[str, list[NewWalk]],
    faces: Mapping[str, FaceEmbedding] = {},
    *,
    learns: bool = True,
) -> Iterator[Pipeline]:
    with TemporaryDirectory() as folder:
        models = face_models_of(Path(folder), bench.settings)
        with closing(Roster(Path(folder))) as roster, roster.database.transaction():
            for name in dict.fromkeys([*filter(people.get, people), *faces]):
                photos = [models.photo(faces[name])] if models and name in faces else []
                roster.enrol(name, ["identity"], people.get(name, []), photos)
        with closing(Pipeline.at(Path(folder), bench.settings, learns=learns)) as pipeline:
            yield pipeline


class SharedCamera(Pipeline):
    """Tracks each clip once for many doors, which give the visits that they would have alone."""

    def __init__(self, settings: Settings, doors: list[Pipeline]) -> None:
        super().__init__(settings)
        self._doors = doors
        self._heard_by: dict[int, list[Visit]] = {}

    def show(self, frames: Frames, doors: Iterable[int]) -> dict[int, list[Visit]]:
        """The messages of each of these doors."""
        self._heard_by = {door: list[Visit]() for door in doors}
        play(self, frames)
        return self._heard_by

    def _report(self, progress: list[Progress], faces: list[FaceTrack]) -> list[Visit]:
        for door, messages in self._heard_by.items():
            messages += self._doors[door]._report(progress, faces)
        return []


def play(pipeline: Pipeline, frames: Frames) -> list[Visit]:
    return [visit for frame in frames for visit in pipeline.process(*frame)] + pipeline.finish()


def pass_figures(passes: list[Pass], note: str = "") -> Iterator[Figure]:
    def alarms(group: list[Pass]) -> Iterator[bool]:
        return (any(visit.status == "stranger" for visit in p.visits) for p in group)

    enrolled, strangers = ([p for p in passes if p.enrolled == side] for side in (True, False))
    yield Figure.share(f"{note}exactly one visit", (len(p.visits) == 1 for p in passes))
    yield Figure.share(f"{note}enrolled named rightly", (p.names == {p.person} for p in enrolled))
    yield Figure.share(f"{note}a wrong name", (p.names - {p.person} for p in passes))
    yield Figure.share(
        f"{note}a wrong name in any message",
        (any(m.person not in (None, p.person) for m in p.messages) for p in passes),
    )
    yield Figure.share(f"{note}enrolled called stranger", alarms(enrolled))
    yield Figure.share(f"{note}strangers called stranger", alarms(strangers))
