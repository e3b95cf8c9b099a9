"""Each method must tell people apart, and must do worse without its key step."""

import io
from dataclasses import replace
from functools import cache

import c3d
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgegait import InputError
from edgegait.baselines import emd, face_zones, gait_method, gei_pca_mda, neuro_genetic, width_hmm
from edgegait.baselines.markers import read_markers
from edgegait.baselines.matcher import Fitted, rows_of
from edgegait.capture.writer import VideoWriter
from edgegait.config import GAIT_MATCHERS, Settings
from edgegait.face.detector import Detector
from edgegait.gait.cycles import cycles_of
from edgegait.lab import datasets
from edgegait.people.enrolment import tracklets_in
from edgegait.recognition.decision import decide
from edgegait.synthetic.camera import Camera
from edgegait.synthetic.doorway import crossing
from edgegait.synthetic.scene import Scene
from edgegait.synthetic.water import submerged
from tests.conftest import FPS

SIDE = Scene(Camera(1.3, 6, 42))
PEOPLE = range(75, 83)


@pytest.fixture(scope="module")
def described(data):
    """For a method, the rows of each side-on walk by person, condition and take."""
    walks = [w for w in datasets.casia_b(data, PEOPLE) if w.view == 90]
    cycles = {(w.person, w.condition, w.take): cycles_of(w.masks, 25, None) for w in walks}
    return cache(lambda name: {key: rows_of(gait_method(name), own) for key, own in cycles.items()})


def fitted(name, rows):
    keys = [key for key in rows if key[1] == "nm" and key[2] <= 4]
    return gait_method(name).of([rows[key] for key in keys], [key[0] for key in keys])


def right(method, rows, condition="nm", spoil=lambda walk: walk):
    keys = [key for key in rows if key[1] == condition and (condition != "nm" or key[2] > 4)]
    scores = method.walk_scores([spoil(rows[key]) for key in keys])
    return np.mean(scores.argmax(axis=1) == [key[0] - PEOPLE[0] for key in keys])


@pytest.mark.parametrize("name", GAIT_MATCHERS[1:])
def test_it_is_well_above_chance(described, name):
    assert right(fitted(name, described(name)), described(name)) >= 4 / len(PEOPLE)


def test_an_energy_image_is_a_mean_over_the_cycle(described):
    legs = described("gei")[75, "nm", 1][0, 45:]
    assert ((legs > 0.2) & (legs < 0.8)).sum() > 3 * (legs > 0.8).sum()


def test_distorted_templates_make_up_for_lost_feet(described, monkeypatch):
    def footless(walk):
        return np.array([cv2.resize(image[:-5], (44, 64)) for image in walk])

    def margin():
        method = fitted("gei-pca-mda", rows := described("gei-pca-mda"))
        return np.mean(
            [method.walk_scores([footless(rows[p, "nm", 5])])[0, p - 75] for p in PEOPLE]
        )

    with_them = margin()
    monkeypatch.setattr(gei_pca_mda, "DISTORTIONS", [(0, 1, 0)] * 7)
    assert with_them > margin() / 2


def test_lgsr_rebuilds_a_walk_from_few_people_and_bears_bags(described):
    method = fitted("gabor-lgsr", rows := described("gabor-lgsr"))
    scores = method.walk_scores([rows[75, "nm", 5]])[0]
    assert scores.argmax() == 0 and (scores == 0).sum() >= len(PEOPLE) / 2
    assert right(method, rows, "bg") > right(
        fitted("gei", described("gei")), described("gei"), "bg"
    )


def test_image_to_class_takes_each_patch_from_any_image(described):
    method = fitted("image-to-class", rows := described("image-to-class"))
    patchwork = np.concatenate([rows[75, "nm", 1][:1, :8], rows[75, "nm", 2][:1, 8:]], axis=1)
    assert (
        method.walk_scores([patchwork])[0, 0] > 0.1 * method.walk_scores([rows[75, "nm", 5]])[0, 0]
    )


def test_correlation_does_not_mind_which_foot_leads(described):
    method, walk = fitted("correlation", rows := described("correlation")), rows[75, "nm", 1]
    assert method.walk_scores([np.roll(walk, 4, axis=1)])[0, 0] == pytest.approx(1, abs=1e-3)


def test_stride_measures_follow_the_body_and_its_pace():
    from edgegait.synthetic.body import Body
    from edgegait.synthetic.masks import walking_masks

    def measured(body):
        masks = walking_masks(body, np.arange(0, 2, 0.04).tolist(), 90)
        return gait_method("stride").describe(cycles_of(masks, 25, None)[0])

    usual, broad, hurried = map(measured, (Body(), Body(build=1.3), Body().at_cadence(135)))
    assert broad[3] > 1.15 * usual[3] and hurried[-1] < 0.9 * usual[-1]


def test_marginal_fisher_analysis_learns_to_overlook_what_varies_within_people(described):
    rng, rows = np.random.default_rng(0), described("gei")
    glare = {
        key: walk + rng.normal(0, 0.6) * np.eye(64, 44, dtype=np.float32)[::-1].cumsum(1)
        for key, walk in rows.items()
    }
    assert right(fitted("mfa", glare), glare) >= right(fitted("gei", glare), glare) + 0.3


def test_the_pendulums_signature_is_a_thigh_that_swings_once_a_cycle(described):
    real, imaginary = described("pendulum")[75, "nm", 1][0, :16].reshape(2, 4, 2)
    thigh = np.hypot(real, imaginary)[:, 0]
    assert 7 < thigh[0] < 16 and thigh[0] > 3 * thigh[1:].max()


def test_the_markov_model_minds_the_order_and_agrees_with_hmmlearn(described):
    method, walk = fitted("width-hmm", rows := described("width-hmm")), rows[75, "nm", 5]
    assert method.walk_scores([walk])[0, 0] > method.walk_scores([walk[:, ::-1]])[0, 0] + 0.3
    model, observed = method._models[0], method._observed(walk)
    assert width_hmm._log_likelihoods(model, observed)[0] == pytest.approx(model.score(observed[0]))


def test_the_middle_modes_have_neither_noise_nor_drift():
    time = np.linspace(0, 1, emd.SAMPLES)
    swing = np.sin(8 * np.pi * time)
    found = emd.middle_modes(swing + 3 * time + 0.15 * np.cos(56 * np.pi * time))
    assert np.abs(found - swing)[6:-6].mean() < 0.15


def test_warping_undoes_an_uneven_pace():
    phase = np.arange(emd.SAMPLES)
    uneven = np.interp(phase + 2 * np.sin(np.pi * phase / 32), phase, emd._USUAL_SWING)
    errors = [
        np.abs(swing - emd._USUAL_SWING).mean() for swing in (emd.aligned(uneven, uneven), uneven)
    ]
    assert errors[0] < errors[1] / 2


def test_evolution_keeps_the_telling_features():
    rng, owners = np.random.default_rng(0), np.arange(6).repeat(20)
    rows = rng.normal(size=(120, 40)) + np.pad(rng.normal(size=(6, 8)), ((0, 0), (0, 32)))[owners]
    chosen = neuro_genetic.evolve(rows, owners)
    assert chosen[:8].mean() >= 0.85 > 0.45 > chosen[8:].mean()


def test_the_codebook_refuses_what_lies_outside_the_corpus(described):
    method, walk = fitted("neuro-genetic", rows := described("neuro-genetic")), rows[75, "nm", 5]
    assert method.walk_scores([3 * walk]).max() < method.walk_scores([walk]).max() - 1


def test_thresholds_come_from_the_roster_and_keep_strangers_out(described):
    rows, kind = described("gei"), gait_method("gei")
    enrolled = [(str(p), rows[p, "nm", take]) for p in PEOPLE[:5] for take in range(1, 5)]
    method = Fitted(kind, enrolled)
    named = [decide([method.cue(rows[p, "nm", 5])], 5).person for p in PEOPLE]
    assert (
        named[5:] == [None] * 3
        and sum(n == str(p) for n, p in zip(named, PEOPLE, strict=True)) >= 3
    )
    assert Fitted.if_possible(kind, enrolled[:4]) is None


def test_a_paper_names_in_identify_and_run_and_follows_the_roster(edgegait, folder, tmp_path):
    def clip(person, take):
        walk = replace(crossing(person, take), start=(-2.6, 4.2), end=(2.6, 4.2))
        return SIDE.save([walk], tmp_path / f"{person}-{take}.mp4", FPS)

    probe = clip(1, 4)
    for person in range(1, 6):
        edgegait("enrol", person, clip(person, 0), clip(person, 2), "--consent=identity")
        if person == 1:
            assert (
                edgegait("identify", probe, "--json", "--matcher=gei").lines[0]["reason"]
                == "roster incomplete"
            )
    assert edgegait("identify", probe, "--json", "--matcher=gei").lines[0]["person"] == "1"
    (folder / "config.toml").write_text('matcher = "gei"\nmodel = "none.onnx"')
    assert edgegait("run", "--source", probe).lines[-1]["person"] == "1"


def test_face_zones_match_a_side_view_better_for_being_turned(faces, photo, monkeypatch):
    detector = Detector(faces / "face_detection_yunet_2023mar.onnx")

    def rows(series, pan):
        pictures = [cv2.imread(str(photo(person, series, pan))) for person in range(1, 11)]
        return [
            face_zones.ZonesEmbedder().embed(p, detector.find(p, 320)[0])[None] for p in pictures
        ]

    def scores():
        return face_zones.FaceZones.of(rows(1, 0), range(10)).walk_scores(rows(2, 75))

    turned = scores()
    monkeypatch.setattr(face_zones, "ANGLES", (0,))
    assert (turned.argmax(axis=1) == range(10)).mean() >= 0.4
    assert turned.diagonal().mean() > 0.95 * scores().diagonal().mean()


def test_marker_files_enrol_and_identify(edgegait, data):
    for subject in "07", "08", "35":
        walks = sorted((data / "cmu-mocap").glob(f"{subject}_*"))[1:6]
        assert edgegait("enrol", subject, *walks, "--consent=identity", "--matcher=emd").code == 0
    probes = data / "cmu-mocap/35_01.csv", data / "cmu-mocap/39_01.csv"
    assert [
        v["person"] for v in edgegait("identify", *probes, "--json", "--matcher=emd").lines
    ] == ["35", None]
    assert edgegait("identify", probes[0]).refused("--matcher emd")


@pytest.fixture(scope="module")
def walk(data):
    markers = read_markers(data / "cmu-mocap/07_01.csv")
    return replace(markers, seconds=markers.seconds[::8], points=markers.points[::8])


@given(st.sampled_from([1, 100, 1000]), st.permutations(range(3)), st.booleans(), st.booleans())
def test_a_marker_file_reads_the_same_in_any_unit_axes_and_dialect(
    walk, tmp_path_factory, unit, axes, commas, ms
):
    points = (
        unit
        * walk.points[..., axes]
        * np.linalg.det(np.eye(3)[list(axes)]) ** (np.array(axes) == 0)
    )
    headings = ["Time (ms)" if ms else "TIME", *(f"{n}.{a}" for n in walk.names for a in "XYZ")]
    table = np.column_stack([walk.seconds * (1000 if ms else 1), points.reshape(len(points), -1)])
    np.savetxt(text := io.StringIO(), table, "%.5f", ";")
    (path := tmp_path_factory.getbasetemp() / "m.csv").write_text(
        ";".join(headings) + "\n" + text.getvalue().replace(".", "," if commas else ".")
    )
    read = read_markers(path)
    assert np.allclose(read.points, walk.points, atol=0.03) and np.allclose(
        read.seconds, walk.seconds, atol=1e-4
    )


@pytest.mark.filterwarnings("ignore:No analog")
def test_c3d_gives_the_same_markers(walk, tmp_path):
    writer = c3d.Writer(point_rate=15)
    writer.set_point_labels([name.upper() for name in walk.names])
    writer.add_frames(
        [
            (np.pad(np.float32(1000 * frame), ((0, 0), (0, 2))), np.zeros((0, 0)))
            for frame in walk.points
        ]
    )
    with (path := tmp_path / "walk.c3d").open("wb") as file:
        writer.write(file)
    assert read_markers(path).names == walk.names and np.allclose(
        read_markers(path).points, walk.points, atol=0.03
    )
    path.write_bytes(b"junk")
    with pytest.raises(InputError, match="not a C3D"):
        read_markers(path)


@pytest.mark.parametrize("segmenter", ["frame-difference", "running-average", "gaussian-mixture"])
def test_the_other_segmenters_find_a_walk(segmenter):
    tracklets = tracklets_in("", SIDE.film([crossing(1, 0)], FPS), Settings(segmenter=segmenter))
    assert len(tracklets) == 1
    if segmenter != "frame-difference":  # which leaves a hollow outline
        assert np.median(tracklets[0].periods) == pytest.approx(
            1000 * crossing(1, 0).body.cycle_s, rel=0.1
        )


def test_underwater_has_enrolments_of_its_own(edgegait, home, tmp_path):
    for take in 0, 2:
        with VideoWriter(tmp_path / f"{take}.mp4", FPS) as video:
            for frame, _ in submerged(SIDE.film([crossing(1, take)], FPS), take):
                video.write(frame)
    (home / "config.toml").write_text('environment = "underwater"')
    assert (
        edgegait("identify", tmp_path / "2.mp4", "--json").lines[0]["reason"] == "roster incomplete"
    )
    edgegait("enrol", "one", tmp_path / "0.mp4", "--consent=identity")
    (visit,) = edgegait("identify", tmp_path / "2.mp4", "--json").lines
    assert (visit["person"] or visit["likeliest"]["person"]) == "one"
