import csv
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgegait import InputError, find_cycles
from edgegait.config import Settings
from edgegait.events import Trait, Visit
from edgegait.gait.cycles import cycles_of
from edgegait.lab.evaluation.site import stored
from edgegait.mqtt.outbox import Outbox
from edgegait.roster.store import Roster
from edgegait.storage.tables import read_table, write_table
from edgegait.synthetic.body import Body, joints
from edgegait.synthetic.camera import Camera
from edgegait.synthetic.doorway import DOORWAY, approach, crossing
from edgegait.synthetic.figure import PLAIN, Outfit, dress
from edgegait.synthetic.masks import walking_masks
from edgegait.synthetic.scene import Scene
from edgegait.traits.body import PHASES, fit_legs
from edgegait.traits.measures import measures
from edgegait.traits.stance import stance
from tests.conftest import FPS

SIDE = Scene(Camera(1.3, 6, 42))
TIMES = np.arange(0, 2.2, 1 / 25).tolist()


def configure(folder, **settings):
    (folder / "config.toml").write_text("".join(f"{k} = {v}\n" for k, v in settings.items()))


def traits(edgegait, video):
    (visit,) = edgegait("identify", video, "--json").lines
    return visit["traits"]


@pytest.fixture(scope="module")
def passes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("passes")
    return [SIDE.save([crossing(1, take)], folder / f"{take}.mp4", FPS) for take in (0, 2)]


def test_metres_are_published_only_by_a_calibrated_camera(edgegait, folder, clip):
    body = approach(1, 2).body
    assert {trait["unit"] for trait in traits(edgegait, clip(1, 2)).values()} <= {
        "steps/min",
        "probability",
    }
    configure(folder, **DOORWAY.camera.placement)
    found = traits(edgegait, clip(1, 2))
    assert found["height"]["value"] == pytest.approx(body.height_m, abs=0.03)
    assert found["pace"]["value"] == pytest.approx(body.speed_m_s, rel=0.05)
    assert found["step_length"]["value"] == pytest.approx(
        body.speed_m_s * body.cycle_s / 2, rel=0.05
    )


def test_one_walker_calibrates_the_camera_and_comments_stay(edgegait, folder, clip, tmp_path):
    (folder / "config.toml").write_text('# mine\ndevice = "porch"\n')
    height = approach(1, 0).body.height_m
    assert edgegait("calibrate", clip(1, 0), "--height", height).refused("field of view")
    assert edgegait("calibrate", clip(1, 0), "--height", 100 * height).refused("metres")
    across = DOORWAY.save([crossing(1, 0)], tmp_path / "across.mp4", FPS)
    assert edgegait("calibrate", clip(1, 0), across, "--height", height).code == 0
    assert Settings.load(folder).camera_height_m == pytest.approx(2.2, abs=0.1)
    assert (folder / "config.toml").read_text().startswith('# mine\ndevice = "porch"\n')
    assert traits(edgegait, clip(2, 0))["height"]["value"] == pytest.approx(
        approach(2, 0).body.height_m, abs=0.04
    )


def test_cadence_holds_for_someone_who_crosses_close_under_the_camera(edgegait, tmp_path):
    walk = crossing(3, 0)
    found = traits(edgegait, DOORWAY.save([walk], tmp_path / "a.mp4", FPS))
    assert found["cadence"]["value"] == pytest.approx(walk.body.cadence, rel=0.03)


def test_a_very_slow_walk_is_not_taken_for_one_twice_as_fast():
    masks = walking_masks(Body(), np.arange(0, 3, 1 / 25).tolist(), 90)
    (start, end), *_ = find_cycles(masks, fps=11)
    assert end - start == pytest.approx(Body().cycle_s * 25 / 11, rel=0.05)


def test_someone_who_comes_straight_at_a_camera_at_eye_level_makes_a_visit(edgegait, tmp_path):
    walk = replace(approach(4, 0), start=(0, 6.2), end=(0, 2.8))
    scene = Scene(Camera(walk.body.height_m, 12, 50))
    assert "cadence" in traits(edgegait, scene.save([walk], tmp_path / "a.mp4", FPS))


@pytest.mark.parametrize("view", [90, 270])
def test_the_body_model_follows_the_true_knees_and_ankles(view):
    body = Body()
    legs = fit_legs(cycles_of(walking_masks(body, TIMES, view), 25, None)[0])
    poses = [joints(body, phase / PHASES) for phase in range(PHASES)]
    truth = (
        np.array([[p[j][2] + 1j * p[j][1] for j in ("knee_l", "ankle_l")] for p in poses])
        / body.height_m
    )
    errors = [np.abs(legs.joints[:, 0, 1:3] - np.roll(truth, n, 0)).mean() for n in range(PHASES)]
    assert min(errors) < 0.035
    assert measures(legs)["step_length"] == pytest.approx(0.39, abs=0.04)


def test_a_limp_is_less_symmetrical():
    even, limping = (
        measures(fit_legs(cycles_of(walking_masks(Body(limp=limp), TIMES, 90), 25, None)[0]))
        for limp in (0, 1.5)
    )
    assert limping["symmetry"] < even["symmetry"] - 0.05


def test_analyse_writes_a_table_joints_and_a_plot(edgegait, passes, clip, tmp_path):
    files = {
        option: tmp_path / name
        for option, name in (("--csv", "m.csv"), ("--joints", "j.csv"), ("--plot", "p.png"))
    }
    assert "knee_to_ankle" in edgegait("analyse", passes[0], *sum(files.items(), ())).out
    rows = {row[0]: row[2] for row in read_table(files["--csv"])[1]}
    assert 0.3 < float(rows["step_length"]) < 0.5
    assert len(read_table(files["--joints"])[1]) % PHASES == 0
    assert cv2.imread(str(files["--plot"])).std() > 10
    assert edgegait("analyse", clip(1, 0)).refused("across the view")


def standing(turned, knees=0.0, limbs=1.0):
    body = Body(speed_m_s=0, limbs=limbs, stance_width=0.07, sway=0, toe_out_rad=0)
    at = joints(body, 0.25)
    for name in "hip", "knee", "ankle", "heel", "toe":
        at[f"{name}_r"] = at[f"{name}_l"] * [-1, 1, 1]
    at["knee_l"] = at["knee_l"] + [knees, 0, 0]
    solids = [
        (m, (p[:, ::-1] if turned else p) + np.array([0, 0, 8])) for m, p in dress(body, PLAIN, at)
    ]
    return Camera(0.9, 0, 15, (360, 480)).paint(solids)


def test_standing_measures(edgegait, tmp_path):
    def measured(*how, **more):
        mask = standing(*how, **more).clip(0, 1) * 255
        left, top, width, height = cv2.boundingRect(mask)
        return stance(mask[top : top + height, left : left + width])

    assert measured(False)["knee_symmetry"] > 0.9 > measured(False, 0.05)["knee_symmetry"]
    assert measured(False, limbs=1.2)["shank_widest"] > 1.1 * measured(False)["shank_widest"]
    assert measured(True)["foot_length"] == pytest.approx(0.155, abs=0.02)
    noise = np.random.default_rng(0).integers(0, 12, (480, 360, 3))
    cv2.imwrite(
        str(tmp_path / "p.png"),
        np.where(standing(True)[..., None] > 0, 50, 190) + noise.astype(np.uint8),
    )
    assert "foot_length" in edgegait("analyse", tmp_path / "p.png").out


def test_health_labels_are_worked_out_only_with_consent_which_can_end_alone(
    edgegait, folder, passes, monkeypatch
):
    edgegait("enrol", "one", passes[0], "--consent=identity,appearance,health")
    found = traits(edgegait, passes[1])
    assert (found["gait"]["label"], found["gait_change"]["label"]) == ("normal", "usual")
    queued = {name: Trait("x", 0, "") for name in ("gait", "hair", "pace")}
    with closing(Outbox(folder)) as outbox:
        outbox.add(
            Visit(
                id="1",
                device="d",
                phase="ended",
                status="known",
                person="one",
                start_s=0,
                end_s=1,
                traits=queued,
            )
        )
        assert edgegait("forget", "one", "--scope", "health").code == 0
        assert set(outbox.oldest()[1].traits) == {"hair", "pace"}
    assert list(edgegait("people", "--json").lines[0]["consents"]) == ["identity", "appearance"]
    for work in "walk_pattern", "style":
        monkeypatch.setattr(f"edgegait.traits.scoped.{work}", None)  # so a call would fail
    (visit,) = edgegait("identify", passes[1], "--json").lines
    assert visit["person"] == "one" and not visit["traits"].keys() & {"gait", "gait_change"}


@pytest.fixture
def answering(folder):
    """Fourteen people, of whom the odd ones wear a coat."""
    with closing(Roster(folder)) as roster:
        for person in range(20, 34):
            outfit = Outfit(coat=0.25, looseness=1.2) if person % 2 else PLAIN
            masks = walking_masks(Body.random(person), TIMES, 90, outfit=outfit)
            roster.enrol(f"P{person}", ["identity", "custom"], [stored(np.array(masks))])
    return range(20, 34)


def test_a_label_is_installed_only_if_it_beats_chance(
    edgegait, folder, answering, passes, tmp_path
):
    rows = [f"p{p};{('Light', 'WARM')[p % 2]};{'ab'[p // 2 % 2]}" for p in answering]
    (labels := tmp_path / "labels.csv").write_text(
        "\r\n".join(["Name;Dress;Luck", ";;", *rows]), "utf-8-sig"
    )
    said = edgegait("traits", "train", labels).out
    assert "dress: installed" in said and "luck: not installed: no better than chance" in said
    edgegait("enrol", "one", passes[0], "--consent=identity")
    assert "custom:dress" not in traits(edgegait, passes[1])
    edgegait("enrol", "one", passes[0], "--consent=identity,custom")
    assert traits(edgegait, passes[1])["custom:dress"]["label"] == (
        "warm" if crossing(1, 0).outfit.coat else "light"
    )
    edgegait("forget", "p21", "--scope", "custom")
    assert edgegait("traits", "train", labels).refused("p21 is not enrolled with")
    assert edgegait("traits", "drop", "Dress").code == 0
    assert "custom:dress" not in traits(edgegait, passes[1])


WORDS = st.text("abé ,;\"'\t", min_size=1).map(lambda text: " ".join(text.split())).filter(bool)


@given(st.lists(st.tuples(WORDS, WORDS), min_size=1), st.sampled_from(",;\t"), st.booleans())
def test_a_table_reads_the_same_however_it_was_saved(tmp_path_factory, rows, delimiter, marked):
    with (path := tmp_path_factory.getbasetemp() / "t.csv").open(
        "w", newline="", encoding="utf-8-sig" if marked else "utf-8"
    ) as file:
        csv.writer(file, delimiter=delimiter).writerows([[], ["Name", "X", ""], *rows, ["", ""]])
    assert read_table(path) == (["name", "x"], list(map(list, rows)))


def test_tables_name_their_faults_and_keep_text_as_text(tmp_path):
    for content, cause in (
        ("name,x\na,b".encode("utf-16"), "UTF-8"),
        (b"name,x\na,b,c", "no heading"),
        (b"", "headings"),
    ):
        (tmp_path / "t.csv").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            read_table(tmp_path / "t.csv")
    write_table(tmp_path / "t.csv", [["=1+1", -2]])
    assert (tmp_path / "t.csv").read_text("utf-8-sig") == "'=1+1,-2\n"
