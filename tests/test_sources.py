import os
import select
import shutil
import socket
import struct
from itertools import islice
from urllib.parse import quote

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgegait import InputError
from edgegait.capture import reader
from edgegait.capture.feed import Feed
from edgegait.capture.sources import open_source
from edgegait.config import Settings
from tests.conftest import FPS
from tests.streams import camera_serving, converted


def pictures(folder, *names):
    for level, name in enumerate(names):
        (folder / name).write_bytes(cv2.imencode(".png", np.full((40, 40), level, np.uint8))[1])
    return str(folder)


def test_a_video_gives_every_frame_with_its_own_time(clip):
    source = open_source(str(clip(1, 0)))
    times = [seconds for _, seconds in source.frames()]
    assert times == pytest.approx(np.arange(source.length) / FPS, abs=0.002)


@pytest.mark.parametrize("name", ["é 50%d.mp4", "rtsp:x.mp4", os.fsdecode(b"latin-\xe9.mp4"), "0"])
def test_any_file_name_works(clip, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    shutil.copy(clip(1, 0), name)
    assert next(open_source(name).frames())[0].shape == (240, 320, 3)


def test_tags_that_are_not_utf8_do_no_harm(clip, tmp_path):
    title = os.fsdecode(b"title=Entr\xe9e")
    tagged = converted(clip(1, 0), tmp_path / "a.avi", f"-metadata {title} -metadata:s:v {title}")
    assert b"Entr\xe9e" in tagged.read_bytes()
    assert next(open_source(str(tagged)).frames())[0].shape == (240, 320, 3)


def test_frames_in_a_folder_go_by_their_numbers(folder):
    (folder / "._f1.png").write_text("left by macOS")
    source = open_source(pictures(folder, "f1.png", "f2.PNG", "f10.png"), Settings(folder_fps=10))
    assert [(f[0, 0, 0], t) for f, t in source.frames()] == [(0, 0), (1, 0.1), (2, 0.2)]


@pytest.mark.parametrize("text", ["0\n0.5\n", "\ufeff0.0\r\n 0.5 \r\n\r\n", "0\r.5"])
def test_times_txt_times_a_folder(folder, text):
    (folder / "times.txt").write_bytes(text.encode())
    assert [t for _, t in open_source(pictures(folder, "1.png", "2.png")).frames()] == [0, 0.5]


@pytest.mark.parametrize("text", ["", "0", "1\n0", "0\nnan", "0,0\n0,5", "0\ninf"])
def test_bad_times_are_refused(folder, text):
    (folder / "times.txt").write_text(text)
    with pytest.raises(InputError, match=r"times\.txt"):
        open_source(pictures(folder, "1.png", "2.png"))


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://me:Secret@cam:554/live",
        " rtsp://me:Secret@cam:554/live\n",
        "RTSP://me:my@Secret@cam:554",
        "rtsp://cam:554/user=me&pw=Secret",
        "rtsp://cam:554/live?user=a&pwd=my@Secret",
        "rtsp://cam:554?user=a&pwd=my@Secret/x",
    ],
)
def test_a_streams_name_holds_no_password(url):
    assert open_source(url).name == "rtsp://cam:554"


@pytest.mark.parametrize(
    "text",
    [
        "rtsp:/me:Secret@cam/live",
        "me:Secret@cam/snapshot.jpg",
        "cam/live?user=me&pwd=Secret",
        "192.168.1.9/Secret",
        "rtsp://me:Secret",
        "rtsp://me:[Secret@cam",
        "me:Secret@cam/" + "long" * 100,
    ],
)
def test_a_mistyped_address_is_never_shown(edgegait, text):
    for command in ["identify"], ["run", "--source"], ["enrol", "one", "--consent=identity"]:
        result = edgegait(*command, text)
        assert result.refused("rtsp://USER:PASSWORD@HOST") and "Secret" not in result.err


@given(st.text("ab1:@#?/%[ ", max_size=8))
def test_any_password_reaches_the_right_host_or_is_refused_with_advice(password):
    assert open_source(f"rtsp://me:{quote(password, '')}@cam/live").name == "rtsp://cam"
    try:
        assert open_source(f"rtsp://me:{password}@cam/live").name == "rtsp://cam"
        assert not set(password) & set("#?/")
    except InputError as error:
        assert "%2F" in str(error)


def test_a_missing_camera_is_named():
    with pytest.raises(InputError, match="/dev/video97"):
        next(open_source("97").frames())


def test_a_live_stream_that_stops_is_opened_again(monkeypatch):
    monkeypatch.setattr(reader, "_REOPEN_S", 0.05)
    jpeg = cv2.imencode(".jpg", np.full((48, 64, 3), 90, np.uint8))[1].tobytes()
    parts = b"--b\r\nContent-Type: image/jpeg\r\n\r\n%b\r\n" % jpeg * 5
    with camera_serving(parts, "multipart/x-mixed-replace;boundary=b") as url:
        feed = Feed(open_source(url), Settings(), loop=True)
        assert sum(taken is not None for taken in islice(feed, 20)) > 5


H264 = "-c:v libx264 -crf 14 -preset veryfast"
SAVED = {
    "squeezed.mp4": f"-vf scale=240:240,setsar=4/3 {H264}",
    "stretched.mkv": f"-vf scale=320:360,setsar=3/2 {H264}",
    "raw.h264": H264,
    "raw.h265": "-c:v libx265 -crf 14 -preset ultrafast -x265-params log-level=none",
    "frames.avi": "-c:v mjpeg -q:v 2 -vf scale=640:480",
    "reordered.avi": H264,
    "late.ts": f"-output_ts_offset 500 {H264}",
}


@pytest.fixture
def assert_same_visit(edgegait, home, clip):
    def visit_in(path):
        (visit,) = edgegait("identify", path, "--json").lines
        return visit

    def check(path):
        visit = visit_in(path)
        assert visit["person"] == clean["person"] == "one"
        assert visit["start_s"] == pytest.approx(clean["start_s"], abs=0.25)
        assert cadence(visit) == pytest.approx(cadence(clean), rel=0.06)  # each within 3%

    def cadence(visit):
        return visit["traits"]["cadence"]["value"]

    clean = visit_in(clip(1, 2))
    return check


@pytest.mark.parametrize("name", SAVED)
def test_how_a_clip_is_saved_changes_no_visit(assert_same_visit, clip, tmp_path, name):
    assert_same_visit(converted(clip(1, 2), tmp_path / name, SAVED[name]))


@pytest.mark.parametrize("name", ["reordered.avi", "raw.h264", "late.ts"])
def test_frames_are_evenly_timed_in_whatever_order_they_are_stored(clip, tmp_path, name):
    frames = open_source(str(converted(clip(1, 2), tmp_path / name, SAVED[name]))).frames()
    assert np.diff([seconds for _, seconds in frames]) == pytest.approx(1 / 15, abs=0.002)


@pytest.mark.parametrize(
    ("stored", "matrix"),
    [
        ("transpose=cclock", (0, 1, -1, 0)),
        ("transpose=clock", (0, -1, 1, 0)),
        ("hflip,vflip", (-1, 0, 0, -1)),
        ("hflip", (-1, 0, 0, 1)),
        ("transpose=cclock_flip", (0, 1, 1, 0)),
    ],
)
def test_a_phones_clip_is_shown_upright(assert_same_visit, clip, tmp_path, stored, matrix):
    path = converted(clip(1, 2), tmp_path / "phone.mp4", f"-vf {stored} {H264}")
    content, (a, b, c, d) = bytearray(path.read_bytes()), (n << 16 for n in matrix)
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(content)
    shown, clean = (next(open_source(str(p)).frames())[0] for p in (path, clip(1, 2)))
    assert cv2.absdiff(shown, clean).mean() < 2.5
    assert_same_visit(path)


def test_pixel_aspect_is_set_for_a_camera_that_sends_none(assert_same_visit, home, clip, tmp_path):
    (home / "config.toml").write_text("pixel_aspect = 1.333")
    options = f"-vf scale=240:240,setsar=0 {H264}"
    assert_same_visit(converted(clip(1, 2), tmp_path / "untagged.mp4", options))


def test_a_playlist_cannot_make_us_contact_a_host(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", "#EXTINF:1,", address, "#EXT-X-ENDLIST"]
        (tmp_path / "clip.m3u8").write_text("\n".join(lines))
        with pytest.raises(InputError, match="not a video"):
            open_source(str(tmp_path / "clip.m3u8"))
        assert not select.select([server], [], [], 0)[0]
