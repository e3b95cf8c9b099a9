"""One experiment's settings, as the .toml files in models/ give them."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Recipe(Struct, tag_field="network", forbid_unknown_fields=True, kw_only=True, frozen=True):
    steps: Annotated[int, Meta(ge=0)]  # With 0, an inherited network is only exported again.
    seed: Annotated[int, Meta(ge=0)] = 0
    muon_rate: Share = 0.02
    adam_rate: Share = 0.003
    weight_decay: Share = 0.02


class MaskRecipe(Recipe, tag="mask", kw_only=True, frozen=True):
    start_from_shipped: bool = False  # in place of random weights
    batch: Count = 32
    fresh: Count = 10  # crops rendered for each batch; recent ones fill the rest


class GaitRecipe(Recipe, tag="gait", kw_only=True, frozen=True):
    real_people: Annotated[int, Meta(ge=0)] = 14  # in each batch, with four cycles each
    rendered_people: Annotated[int, Meta(ge=0)] = 2
    rendered_population: Count = 300
    # This share of cameras distort. Each camera sees half of a batch's real or rendered people.
    odd_camera: Share = 0.4
    head_steps: Count = 6000
    # The calibrators are fitted on this many doors of real people, and half as many rendered.
    doors: Count = 100
    # A shipped model's name, or an .onnx file, gives the first weights in place of random ones.
    start_from: str | None = None
    builds: Count = 1  # Each real person stands for so many people, of different build and swing.
    # If models are named here, the network learns their mean embedding in place of people's labels.
    teachers: tuple[str, ...] = ()
    plain: Share = 0  # This share of cycles is not augmented. The shares below apply to the rest.
    mirror: Share = 0.15  # The feet do not always show which way someone faces.
    coat: Share = 0.3
    backpack: Share = 0.15
    patch: Share = 0.3
    tilt: Share = 0.5
    stride: Share = 0.6
    outline: Share = 0.3


class PersonRecipe(Recipe, tag="person", kw_only=True, frozen=True):
    batch: Count = 64
    fresh: Count = 12


AnyRecipe = GaitRecipe | MaskRecipe | PersonRecipe
