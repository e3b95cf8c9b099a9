import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import cv2
import numpy as np
import pytest

from edgegait import InputError
from edgegait.capture.feed import Feed
from edgegait.capture.sources import open_source
from edgegait.config import Settings
from tests.conftest import FPS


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
        "rtsp://me:secret@cam:554/live",
        "rtsp://me:se/c@ret@cam:554",
        "rtsp://cam:554/user=me&pw=secret",
    ],
)
def test_a_streams_name_holds_no_password(url):
    assert open_source(url).name == "rtsp://cam:554"


def test_a_missing_camera_is_named():
    with pytest.raises(InputError, match="/dev/video97"):
        next(open_source("97").frames())


def test_a_live_stream_that_stops_is_opened_again():
    jpeg = cv2.imencode(".jpg", np.full((48, 64, 3), 90, np.uint8))[1].tobytes()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(
                b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=b\r\n\r\n"
            )
            self.wfile.write(b"--b\r\nContent-Type: image/jpeg\r\n\r\n%b\r\n" % jpeg * 5)

    with HTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        source = open_source(f"http://127.0.0.1:{server.server_port}/")
        feed, frames = Feed(source, Settings(), loop=True), 0
        for _, taken in zip(range(20), feed, strict=False):
            frames += taken is not None
        feed.stop()
        server.shutdown()
    assert frames > 5
