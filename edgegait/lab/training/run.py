"""One experiment, in a folder that holds its recipe, examples and checkpoint."""

from __future__ import annotations

import shutil
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np
import torch

from edgegait.capture.sources import open_source
from edgegait.config import Settings
from edgegait.errors import InputError
from edgegait.gait.cycles import cycles_of
from edgegait.gait.network import GaitModel
from edgegait.lab import datasets
from edgegait.lab.calibration.doors import Filmed
from edgegait.lab.calibration.model import decision_metadata
from edgegait.lab.training import loop
from edgegait.lab.training.export import describe, export
from edgegait.lab.training.gait_data import casia_walks, filmed_walks
from edgegait.lab.training.gait_task import GaitTask
from edgegait.lab.training.mask_task import MaskTask
from edgegait.lab.training.person_task import PersonTask
from edgegait.lab.training.recipe import AnyRecipe, GaitRecipe, MaskRecipe, PersonRecipe
from edgegait.lab.walkers.people import MeshPeople
from edgegait.people.enrolment import tracklets_in

_HELD_OUT = 4  # Without CASIA-B, every fourth person in the user's clips is kept for calibration.


class Run(msgspec.Struct, frozen=True):
    recipe: AnyRecipe
    data: str | None
    clips: str | None

    def train(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if (folder / "checkpoint.pt").exists() and self != Run.load(folder):
            raise InputError(
                f"{folder} was begun with another recipe or other data; use a new folder"
            )
        (folder / "run.json").write_bytes(msgspec.json.encode(self))
        loop.train(self._task(folder), self.recipe, folder / "checkpoint.pt")

    @classmethod
    def load(cls, folder: Path) -> Run:
        return msgspec.json.decode((folder / "run.json").read_bytes(), type=cls)

    def export(self, folder: Path, model: Path) -> None:
        """Export the int8 model, and leave the float one and examples for to_tflite.py."""
        task, files = self._task(folder), (folder / "float.onnx", folder / "int8.onnx")
        step = loop.restore(task, folder / "checkpoint.pt")["step"] if self.recipe.steps else 0
        export(task, *files)
        np.save(folder / "examples.npy", np.concatenate(list(task.examples())))
        metadata = {"recipe": msgspec.json.encode(self.recipe).decode(), "step": str(step)}
        if isinstance(task, GaitTask):
            assert isinstance(self.recipe, GaitRecipe)
            meshes = MeshPeople(Path(self.data)) if self.data else None
            int8 = GaitModel.load(files[1])
            metadata |= decision_metadata(int8, self._validation(), meshes, self.recipe.doors)
        for file in files:
            describe(file, metadata)
        shutil.copyfile(files[1], model)

    def _task(self, folder: Path) -> loop.Task:
        torch.manual_seed(self.recipe.seed)
        # A resumed run must not see its first batches again.
        rng = np.random.default_rng([self.recipe.seed, loop.steps_done(folder / "checkpoint.pt")])
        data = Path(self.data) if self.data else None
        task: loop.Task
        if isinstance(self.recipe, MaskRecipe):
            task = MaskTask(self.recipe, rng, data)
        elif isinstance(self.recipe, PersonRecipe):
            task = PersonTask(self.recipe, rng, data)
        else:
            real = chain(
                casia_walks(Path(self.data)) if self.data else [],
                filmed_walks(self._own_people()[0]),
            )
            task = GaitTask(self.recipe, rng, real if self.recipe.real_people else [], data, folder)
        return task.to(memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]

    def _own_people(self) -> tuple[list[list[Path]], list[list[Path]]]:
        """The user's clips by person, split into training people and validation people."""
        people = list(datasets.labelled_clips(Path(self.clips)).values()) if self.clips else []
        held_out = [] if self.data else people[::_HELD_OUT]
        return [clips for clips in people if clips not in held_out], held_out

    def _validation(self) -> list[Filmed]:
        if self.data:
            return [
                Filmed.of(walk.person, ["nm", "bg", "cl"].index(walk.condition), walk.view, cycles)
                for walk in datasets.casia_b(Path(self.data), datasets.VALIDATION_PEOPLE)
                if (cycles := cycles_of(walk.masks, datasets.FPS, None))
            ]
        if not self.clips:
            raise InputError("calibration needs real people: train with --data or --clips")
        return [
            Filmed.of(person, 0, 0, cycles)
            for person, clips in enumerate(self._own_people()[1])
            for clip in map(str, clips)
            for tracklet in tracklets_in(clip, open_source(clip).frames(), Settings())
            if (cycles := tracklet.walk().cycles())
        ]
