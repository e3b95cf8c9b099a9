import hashlib
import http.server
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
from PIL import Image

from edgegait import Pipeline
from edgegait.capture.writer import VideoWriter
from edgegait.compute.arrays import unit
from edgegait.config import Settings
from edgegait.face import manifest
from edgegait.face.models import FaceModels, NetworkEmbedder
from edgegait.lab.evaluation.faces import chokepoint
from edgegait.lab.evaluation.figures import Bench
from edgegait.lab.footage import ZOOM, with_faces
from edgegait.roster.store import MOST_LEARNT_WALKS, Roster
from edgegait.synthetic.doorway import DOORWAY, STRANGER, approach
from edgegait.synthetic.figure import Outfit
from tests.conftest import FPS, MANIFEST

DISGUISE = Outfit(colours=5, coat=0.3, looseness=1.7, long_hair=True, bag=(0.15, 0.5, 0))


def face_in(picture):
    return cv2.imread(str(picture))[10:250, 100:290]


def film(walk, picture=None):
    """Frames, their times, and large copies in which the walker has a real face."""
    return with_faces(DOORWAY, [(walk, picture and face_in(picture))], FPS)


def ended(folder, frames):
    with closing(Pipeline.open(folder)) as pipeline:
        visits = [v for frame in frames for v in pipeline.process(*frame)] + pipeline.finish()
    return [visit for visit in visits if visit.phase == "ended"]


def learnt(folder):
    with closing(sqlite3.connect(folder / "roster.db")) as database:
        return database.execute("SELECT count(*) FROM walks WHERE expires NOTNULL").fetchone()[0]


@pytest.fixture
def known(edgegait, home, faces, photo):
    """Both people of the household have a photo too."""
    for name, person in ("one", 1), ("Zoë / #2+", 2):
        assert edgegait("enrol", name, photo(person), "--consent=identity").code == 0
    return home


def test_one_frontal_photo_names_a_turned_face_and_not_a_strangers(edgegait, known, photo):
    probes = photo(1, 2, 45), photo(2, 2, -60), photo(5, 2)
    visits = edgegait("identify", *probes, "--json").lines
    assert [v["person"] for v in visits] == ["one", "Zoë / #2+", None]
    assert {tuple(v["evidence"]) for v in visits} == {("face",)}


def test_a_large_photo_that_a_phone_turned_is_enrolled(edgegait, faces, photo, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    large = Image.open(photo(1)).resize((4032, 3024)).rotate(90, expand=True)
    large.save(path := tmp_path / "IMG 0001.JPG", exif=exif, quality=100)
    assert edgegait("enrol", "one", path, "--consent=identity").out.startswith("one: 1 photo")
    assert edgegait("identify", photo(1, 2), "--json").lines[0]["person"] == "one"


def test_unfit_photos_are_refused_with_the_cause(edgegait, faces, photo, tmp_path):
    front = cv2.imread(str(photo(1)))
    pictures = {
        "no face": front * 0,
        "2 faces": np.hstack([front, cv2.imread(str(photo(3)))]),
        "turned away": cv2.imread(str(photo(1, 1, 90))),
        "blurred": cv2.GaussianBlur(front, (0, 0), 6),
    }
    for cause, picture in pictures.items():
        cv2.imwrite(str(tmp_path / "p.png"), picture)
        assert edgegait("enrol", "one", tmp_path / "p.png", "--consent=identity").refused(cause)
    (tmp_path / "p.heic").write_bytes(b"\0\0\0\x18ftypheic")
    assert edgegait("enrol", "one", tmp_path / "p.heic", "--consent=identity").refused("JPEG")
    assert edgegait("people", "--json").lines == []


def test_a_photo_without_models_says_how_to_get_them(edgegait, photo):
    assert edgegait("enrol", "one", photo(1), "--consent=identity").refused("models fetch")


def test_another_face_model_needs_the_photos_again(edgegait, known, faces, photo):
    (faces / "manifest.toml").write_text(MANIFEST.replace("128", "127.5"))
    assert edgegait("people").out.count("a photo is needed again") == 2
    assert edgegait("identify", photo(1), "--json").lines[0]["person"] is None


def test_a_face_alone_names_nobody_without_a_sourced_threshold(edgegait, known, faces, photo):
    (faces / "manifest.toml").write_text(MANIFEST.partition("threshold")[0])
    assert edgegait("identify", photo(1), "--json").lines[0]["status"] == "undetermined"
    (faces / "manifest.toml").write_text(MANIFEST.partition("threshold_source")[0])
    assert edgegait("identify", photo(1)).refused("threshold_source")


def test_face_and_gait_make_one_visit_from_a_few_embeddings(known, photo, monkeypatch):
    calls, embed = [], NetworkEmbedder.embed
    monkeypatch.setattr(NetworkEmbedder, "embed", lambda *a: calls.append(1) or embed(*a))
    (visit,) = ended(known, film(approach(1, 2), photo(1, 2)))
    assert (visit.person, visit.evidence) == ("one", ["gait", "face"])
    assert 1 <= len(calls) <= 5


def test_a_face_that_is_seen_only_once_the_feet_are_out_of_view_joins_the_visit(known, photo):
    walk = replace(approach(1, 2), end=(0, 1.35), linger_s=1)
    pairs = zip(film(walk), film(walk, photo(1, 2)), strict=True)
    (visit,) = ended(
        known, (late if late[1] > walk.arrival_s - 0.2 else early for early, late in pairs)
    )
    assert (visit.person, visit.evidence) == ("one", ["gait", "face"])


def test_one_persons_walk_with_anothers_face_is_undetermined(known, photo):
    (visit,) = ended(known, film(approach(1, 2), photo(2, 2)))
    assert (visit.status, visit.reason, learnt(known)) == (
        "undetermined",
        "face and gait disagree",
        0,
    )


def test_someone_with_only_a_photo_is_no_stranger_from_behind(edgegait, home, faces, photo, caplog):
    def statuses():
        return [ended(home, film(approach(STRANGER, take)))[0].status for take in range(4)]

    assert "stranger" in statuses()
    edgegait("enrol", "three", photo(3), "--consent=identity")
    assert "three has no walk" in caplog.text
    assert "stranger" not in statuses()


def test_two_peoples_photos_do_not_go_under_one_name(edgegait, faces, photo, caplog):
    def outcome(*others):
        caplog.clear()
        result = edgegait("enrol", "new", photo(1), *others, "--consent=identity", "--replace")
        return result.refused("plainly") or "not much like" in caplog.text

    assert sum(outcome(photo(person)) for person in range(2, 11)) >= 7
    assert not outcome(photo(1, 2), photo(1, 2, 15))


@pytest.mark.parametrize("start_m", [6, 1.9])
def test_enrol_takes_the_face_from_a_walk_or_from_a_clip_without_legs(
    edgegait, faces, photo, tmp_path, start_m
):
    walk = replace(approach(1, 0), start=(0, start_m), end=(0, 1.35), linger_s=1)
    with VideoWriter(tmp_path / "walk.mp4", FPS) as video:
        for *_, detail in film(walk, photo(1)):
            video.write(detail)
    assert (
        "one: 1 photo" in edgegait("enrol", "one", tmp_path / "walk.mp4", "--consent=identity").out
    )
    assert [v["person"] for v in edgegait("identify", photo(1, 2), photo(2), "--json").lines] == [
        "one",
        None,
    ]


def test_our_alignment_and_input_are_those_of_opencvs_own_reader_of_sface(faces, photo, tmp_path):
    """The network is a stand-in with SFace's input, which gives the pixels that it was fed."""
    onnx = pytest.importorskip("onnx")
    graph = onnx.parser.parse_graph(
        "pixels (float[1,3,112,112] data) => (float[1,147] fc1) {"
        "small = AveragePool<kernel_shape=[16,16], strides=[16,16]>(data) fc1 = Flatten(small)}"
    )
    onnx.save(
        onnx.helper.make_model(
            graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 13)]
        ),
        path := tmp_path / "sface.onnx",
    )
    ours, theirs = (
        NetworkEmbedder(path, manifest.Manifest("")),
        cv2.FaceRecognizerSF.create(str(path), ""),
    )
    for person in range(1, 11):
        picture = cv2.imread(str(photo(person)))
        face = FaceModels(faces).detector.find(picture, 320)[0]
        row = np.float32([0, 0, 0, 0, *face.landmarks.view(float), 1])
        aligned = theirs.alignCrop(picture, row[None])
        assert face.turn > 0.1 or cv2.absdiff(face.aligned(picture), aligned).mean() < 2
        assert ours.embed(picture, face) @ unit(theirs.feature(aligned).ravel()) > 0.995


def test_a_poster_is_nobodys_face(known, photo):
    poster = cv2.resize(cv2.imread(str(photo(1, 2))), (160, 120))

    def frames():
        for frame, seconds in DOORWAY.film(
            [walk := replace(approach(STRANGER, 2), start=(-3, 3.4), end=(3, 3.4))], FPS
        ):
            detail = cv2.resize(frame, None, fx=ZOOM, fy=ZOOM)
            hidden = (
                cv2.resize(DOORWAY.camera.paint(walk.solids(seconds)), None, fx=ZOOM, fy=ZOOM) > 0
            )
            cv2.copyTo(poster, np.uint8(~hidden[150:270, 560:720]), detail[150:270, 560:720])
            yield detail, seconds

    assert {visit.person for visit in ended(known, frames())} == {None}


def test_a_sure_face_teaches_todays_clothes_and_gait_never_teaches_itself(edgegait, known, photo):
    def disguised(take):
        return replace(approach(1, take), outfit=DISGUISE)

    assert ended(known, film(disguised(2)))[0].person is None
    assert ended(known, film(disguised(3), photo(1, 2)))[0].person == "one"
    assert ended(known, film(disguised(2)))[0].person == "one"
    assert learnt(known) == 1
    (outfit,) = edgegait("people", "--json").lines[0]["wardrobe"]
    assert f"walk {outfit['id']}: learnt" in edgegait("people", "--walks").out
    assert edgegait("forget", "one", "--walk", outfit["id"]).code == 0
    assert learnt(known) == 0


def test_a_tailgater_makes_a_visit_of_their_own_and_teaches_nothing(known, photo):
    def visits(person):
        first = replace(approach(1, 3), outfit=DISGUISE, start=(-0.2, 6), end=(-0.2, 1.6))
        second = replace(approach(100 + person, 2, start_s=1.4), start=(0.1, 6), end=(0.1, 1.6))
        walkers = (second, face_in(photo(person, 2))), (first, face_in(photo(1, 2)))
        return [visit.person for visit in ended(known, with_faces(DOORWAY, walkers, FPS))]

    names = [visits(person) for person in range(5, 8)]
    assert sum(sorted(own, key=bool) == [None, "one"] for own in names) >= 2
    assert all(own.count("one") <= 1 for own in names) and learnt(known) == 0


def test_a_walk_is_not_learnt_under_the_face_of_one_who_took_its_place(known, photo):
    for person in range(5, 8):
        first = replace(approach(100 + person, 2), start=(0, 7.5), end=(0, 3.6))
        second = replace(approach(1, 3, start_s=first.end_s + 0.4), start=(0, 3.4), end=(0, 1.5))
        ended(known, with_faces(DOORWAY, [(first, None), (second, face_in(photo(1, 2)))], FPS))
    assert learnt(known) == 0


def test_learnt_walks_are_few_and_expire_while_enrolled_ones_stay(edgegait, home):
    from edgegait.roster.records import NewWalk

    with closing(Roster(home)) as roster:
        enrolled = roster.vectors("")
        for number in range(20):
            roster.learn("one", NewWalk("", "", 1, bytes([number])), days=1)
        assert learnt(home) == MOST_LEARNT_WALKS
        roster.database.query("UPDATE walks SET expires = '2001-01-01' WHERE expires NOTNULL")
        assert roster.vectors("") == enrolled
    edgegait("people")
    assert learnt(home) == 0


def test_slow_faces_do_not_hold_up_the_gait(known, photo, monkeypatch):
    release, find = threading.Event(), FaceModels.embed_portrait
    monkeypatch.setattr(FaceModels, "embed_portrait", lambda *a: release.wait(60) and find(*a))
    with ThreadPoolExecutor(2) as pool, closing(Pipeline.at(known, Settings(), pool)) as pipeline:
        visits = []
        for frame in film(approach(1, 2), photo(1, 2)):
            visits += pipeline.process(*frame)
            time.sleep(0.01)
        release.set()
        assert [(v.phase, v.person, v.evidence) for v in visits[:1]] == [
            ("decided", "one", ["gait"])
        ]
        assert [v.person for v in visits + pipeline.finish() if v.phase == "ended"] == ["one"]


def test_tones_need_consent_and_colour(edgegait, known, photo, tmp_path, monkeypatch):
    def traits(path):
        (visit,) = edgegait("identify", path, "--json").lines
        assert visit["person"] == "one"
        return visit["traits"]

    with monkeypatch.context() as patch:
        patch.setattr("edgegait.recognition.reporter.tones", None)  # so a call would fail
        assert traits(photo(1, 2)) == {}
    edgegait("enrol", "one", photo(1), "--consent=identity,appearance")
    colour = cv2.imread(str(photo(1, 2)))
    assert traits(photo(1, 2))["hair"]["value"] < traits(photo(1, 2))["complexion"]["value"]
    cv2.imwrite(str(grey := tmp_path / "grey.png"), cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY))
    assert traits(grey) == {}


def test_faces_part_a_real_crowd_into_visits(data, faces):
    figures = {figure.name: figure.value for figure in chokepoint(Bench(public=data, faces=faces))}
    assert figures["visits"] >= 20
    assert figures["enrolled named"] >= 0.6
    assert figures["other visits with a name"] == 0


def test_fetch_checks_sums_and_installs_nothing_until_all_are_whole(
    edgegait, folder, tmp_path, monkeypatch
):
    files = {name: ("r", 4, hashlib.sha256(b"good").hexdigest()) for name in manifest.HUB_FILES}
    (served := tmp_path / "r/resolve/main").mkdir(parents=True)
    for name, content in zip(files, (b"good", b"evil"), strict=True):
        (served / name).write_bytes(content)
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setattr(http.server.SimpleHTTPRequestHandler, "log_message", lambda *_: None)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setattr(manifest, "HUB_FILES", files)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        assert edgegait("models", "fetch").refused("SHA-256")
        assert not (folder / "faces/manifest.toml").exists()
        (served / name).write_bytes(b"good")
        assert edgegait("models", "fetch").code == 0
        hub.shutdown()
    assert {path.name for path in (folder / "faces").iterdir()} == {*files, "manifest.toml"}
