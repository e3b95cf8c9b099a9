"""Needs the extra `train`, which `make lint` installs."""

from importlib.util import find_spec
from itertools import islice

import numpy as np
import pytest

from edgegait import GaitModel
from edgegait.compute.runtime import Network
from edgegait.gait.cycles import cycles_of
from edgegait.gait.network import model_path
from edgegait.gait.templates import phase_templates
from edgegait.recognition.calibration import calibration_in
from edgegait.synthetic.body import Body
from edgegait.synthetic.doorway import DOORWAY, approach
from edgegait.synthetic.masks import walking_masks

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="needs the extra [train]")


def recipe(tmp_path, text):
    (path := tmp_path / "recipe.toml").write_text(text)
    return path


def test_an_interrupted_run_resumes_and_exports(edgegait, tmp_path, monkeypatch):
    from edgegait.lab.training import loop, mask_task

    calls, loss = [], mask_task.MaskTask.loss

    def interrupted(task):
        calls.append(1)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return loss(task)

    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(mask_task.MaskTask, "loss", interrupted)
    words = ["train", recipe(tmp_path, 'network = "mask"\nsteps = 5'), tmp_path / "run"]
    assert [edgegait(*words).code, edgegait(*words).code, len(calls)] == [130, 0, 6]
    assert edgegait("export", tmp_path / "run", tmp_path / "out.onnx").code == 0
    network = Network(tmp_path / "out.onnx", "crops")
    assert network.run(np.zeros((1, 80, 24, 4), np.uint8)).shape == (1, 1, 80, 24)
    recipe(tmp_path, 'network = "mask"\nsteps = 6')
    assert edgegait(*words).refused("another recipe")


def test_a_gait_model_from_ones_own_clips(edgegait, tmp_path, monkeypatch):
    from edgegait.lab.calibration import fit, model
    from edgegait.lab.training import run

    monkeypatch.setattr(run, "_HELD_OUT", 2)
    monkeypatch.setattr(model, "FEWEST_PEOPLE", 3)
    monkeypatch.setattr(model, "COHORT", 20)
    monkeypatch.setattr(fit, "_STEPS", 50)
    for person in range(6):
        (own := tmp_path / "clips" / str(person)).mkdir(parents=True)
        for take in range(2):
            DOORWAY.save([approach(person, take)], own / f"{take}.mp4", 12)
    text = 'network = "gait"\nsteps = 3\nreal_people = 3\nrendered_population = 2'
    text += "\nhead_steps = 12\ndoors = 1"
    assert (
        edgegait(
            "train", recipe(tmp_path, text), tmp_path / "run", "--clips", tmp_path / "clips"
        ).code
        == 0
    )
    assert len(np.unique(np.load(tmp_path / "run/real.npz")["person"])) == 3  # the rest validate
    assert edgegait("export", tmp_path / "run", tmp_path / "out.onnx").code == 0
    exported = GaitModel.load(tmp_path / "out.onnx")
    assert calibration_in(exported) != calibration_in(GaitModel.load())
    assert 0 < exported.read_templates(templates_of(1, 90)[0])[2] < 1


def templates_of(people, view):
    times = (np.arange(30) / 15).tolist()
    walks = (walking_masks(Body.random(person), times, view) for person in range(people))
    return np.array([phase_templates(cycles_of(masks, 15, None)[0]) for masks in walks])


def test_a_simulated_backpack_shows_from_the_side_only():
    import torch

    from edgegait.lab.training.gait_augment import with_backpacks

    def growth(view):
        bare = torch.from_numpy(templates_of(4, view))
        return with_backpacks(bare).sum() / bare.sum()

    assert growth(90) > 1.05
    assert growth(0) < 1.02


def test_training_can_go_on_from_the_shipped_model():
    import torch

    from edgegait.lab.training.gait_net import Embedder, Trunk
    from edgegait.lab.training.inherit import inherit_gait

    templates, trunk, embedder = templates_of(16, 45), Trunk(), Embedder()
    inherit_gait(model_path("gait"), trunk, embedder, batch := torch.from_numpy(templates))
    inherited = embedder(trunk(batch)).detach().numpy()
    model = GaitModel.load()
    shipped = np.array([model.read_templates(t)[0] for t in templates])
    assert np.corrcoef(inherited.ravel(), (shipped - shipped.mean(0)).ravel())[0, 1] > 0.8


def test_a_build_is_the_same_every_time_and_differs_from_the_others(tmp_path):
    from edgegait.lab.training.gait_builds import Builds
    from edgegait.lab.training.gait_data import People

    walks = [(person, "nm", [cycle]) for person, cycle in enumerate(templates_of(2, 90))]
    people, rng = People(tmp_path / "people.npz", walks), np.random.default_rng(0)
    builds = Builds(people, 3)
    first, again = ([builds.cycles(p, 1, rng).tobytes() for p in range(6)] for _ in range(2))
    assert first == again and len(set(first)) == len(builds)
    assert first[:2] == [people.cycles(person, 1, rng).tobytes() for person in range(2)]


def test_a_network_learns_from_teachers(tmp_path):
    import torch

    from edgegait.lab.training import loop
    from edgegait.lab.training.gait_net import strips_of
    from edgegait.lab.training.gait_task import GaitTask
    from edgegait.lab.training.recipe import GaitRecipe

    torch.manual_seed(0)
    taught = GaitRecipe(
        steps=60, real_people=0, rendered_population=2, teachers=("gait", "gait-rendered")
    )
    task = GaitTask(taught, np.random.default_rng(0), [], None, tmp_path)
    batch = torch.cat([task.batch()[0] for _ in range(4)])

    def agreement():
        return (strips_of(task.network(batch)) * task._teachers(batch)).sum(2).mean()

    before = agreement()
    loop.train(task, taught, tmp_path / "checkpoint.pt")
    assert agreement() > before + 0.2


def test_rounded_weights_lie_on_the_quantisers_grid_and_err_less_than_the_nearest_do():
    import torch

    from edgegait.lab.training.rounding import round_weights

    torch.manual_seed(0)
    layer = torch.nn.Conv2d(8, 16, 3).requires_grad_(False)
    pictures = templates_of(4, 90).transpose(0, 3, 1, 2).astype(np.float32)
    given, steps = torch.from_numpy(pictures), layer.weight.abs().amax((1, 2, 3), True) / 64
    exact = layer(given)
    nearest = torch.conv2d(given, (layer.weight / steps).round() * steps, layer.bias)
    round_weights(layer, [pictures])
    levels = layer.weight / steps
    assert torch.allclose(levels, levels.round(), atol=1e-3)
    assert (levels.abs().amax((1, 2, 3)).round() == 64).all()
    assert (layer(given) - exact).norm() < (nearest - exact).norm() / 2


def test_a_mesh_walker_has_a_gait_and_is_more_like_themselves_on_another_day(data):
    if not find_spec("anny"):
        pytest.skip("needs anny")
    from edgegait.lab.walkers.filming import View
    from edgegait.lab.walkers.people import MeshPeople
    from edgegait.vision.camera import Pinhole

    people, model, rng = MeshPeople(data), GaitModel.load(), np.random.default_rng(0)
    view = View(Pinhole(1.4, 5, 30, (480, 240)), 7, 90)
    days = [list(islice(people.days(person), 2)) for person in range(20)]
    cycles = [[view.film(walker, 2, rng).cycles() for walker in own] for own in days]
    errors = [
        abs(c[0][0].period.ms / 1000 / d[0].cycle_s - 1) for c, d in zip(cycles, days, strict=True)
    ]
    assert np.median(errors) < 0.03
    first, second = (np.array([model.vector(own[day]) for own in cycles]) for day in (0, 1))
    assert np.mean((second @ first.T).argmax(axis=1) == np.arange(20)) > 0.25  # chance is 0.05
