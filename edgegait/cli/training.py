"""The commands `train` and `export`."""

from __future__ import annotations

from argparse import Namespace

from edgegait.lab.training.recipe import AnyRecipe
from edgegait.lab.training.run import Run
from edgegait.storage.files import read_toml


def train(options: Namespace) -> None:
    data, clips = (path and str(path.absolute()) for path in (options.data, options.clips))
    recipe: AnyRecipe = read_toml(options.recipe, AnyRecipe)  # type: ignore[arg-type]
    Run(recipe, data, clips).train(options.folder)
    print(f"Trained. Next: edgegait export {options.folder} OUT.onnx")


def export(options: Namespace) -> None:
    Run.load(options.folder).export(options.folder, options.model)
    print(f"Wrote {options.model}")
