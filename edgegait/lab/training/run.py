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
from edgegait.gait.embedding import STRIPS
from edgegait.gait.network import GaitModel
from edgegait.lab import datasets
from edgegait.lab.calibration import calibrate, cohort_of
from edgegait.lab.training import loop
from edgegait.lab.training.export import describe, export
from edgegait.lab.training.gait_data import casia_walks, filmed_walks
from edgegait.lab.training.gait_net import PER_STRIP
from edgegait.lab.training.gait_task import GaitTask
from edgegait.lab.training.mask_task import MaskTask
from edgegait.lab.training.recipe import AnyRecipe, MaskRecipe, ShapeRecipe
from edgegait.lab.training.shape_task import ShapeTask
from edgegait.lab.trials import Embedded, embed_casia
from edgegait.people.enrolment import tracklets_in
from edgegait.recognition.cohort import Cohort

_HELD_OUT = 4  # without CASIA-B, every fourth of a user's people sets the thresholds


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
        """Also leaves the float network in the folder, with what to_tflite.py needs."""
        task, files = self._task(folder), (folder / "float.onnx", folder / "int8.onnx")
        step = loop.restore(task, folder / "checkpoint.pt")["step"]
        export(task, *files)
        np.save(folder / "examples.npy", np.concatenate(list(task.examples())))
        metadata = {"recipe": msgspec.json.encode(self.recipe).decode(), "step": str(step)}
        if isinstance(task, GaitTask):
            metadata["vector_size"] = str(STRIPS * PER_STRIP)
            describe(files[1], metadata)
            int8 = GaitModel.load(files[1])
            walks = self._validation(int8)
            cohort = cohort_of(np.array([int8.read_templates(t)[0] for t in task.cohort()]), walks)
            metadata["cohort"] = msgspec.json.encode(cohort).decode()
            metadata["thresholds"] = msgspec.json.encode(calibrate(walks, Cohort(cohort))).decode()
        for file in files:
            describe(file, metadata)
        shutil.copyfile(files[1], model)

    def _task(self, folder: Path) -> loop.Task:
        torch.manual_seed(self.recipe.seed)
        # A resumed run must not see its first batches again.
        rng = np.random.default_rng([self.recipe.seed, loop.steps_done(folder / "checkpoint.pt")])
        task: loop.Task
        if isinstance(self.recipe, MaskRecipe):
            task = MaskTask(self.recipe, rng)
        elif isinstance(self.recipe, ShapeRecipe):
            task = ShapeTask(self.recipe, rng)
        else:
            real = chain(
                casia_walks(Path(self.data)) if self.data else [],
                filmed_walks(self._own_people()[0]),
            )
            task = GaitTask(
                self.recipe,
                rng,
                real if self.recipe.real_people else [],
                Path(self.data) if self.data else None,
                folder,
            )
        return task.to(memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]

    def _own_people(self) -> tuple[list[list[Path]], list[list[Path]]]:
        """The clips of those to train on, and of those to validate on."""
        people = list(datasets.labelled_clips(Path(self.clips)).values()) if self.clips else []
        held_out = [] if self.data else people[::_HELD_OUT]
        return [clips for clips in people if clips not in held_out], held_out

    def _validation(self, model: GaitModel) -> Embedded:
        if self.data:
            return embed_casia(model, datasets.casia_b(Path(self.data), datasets.VALIDATION_PEOPLE))
        if not self.clips:
            raise InputError("thresholds are measured on real people: train with --data or --clips")
        return Embedded.of(
            (person, "all", 0, 2 * index < len(clips), model.embedding(tracklet.walk().cycles()))
            for person, clips in enumerate(self._own_people()[1])
            for index, clip in enumerate(map(str, clips))
            for tracklet in tracklets_in(clip, open_source(clip).frames(), Settings())
        )
