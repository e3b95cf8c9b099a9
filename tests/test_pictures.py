"""A picture is known by its content, and a folder of photos is no video."""

import shutil
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from edgegait import InputError
from edgegait.capture.folders import with_photos
from edgegait.capture.pictures import is_photo, read_photo
from edgegait.config import Settings
from edgegait.synthetic.doorway import DOORWAY, approach
from tests.streams import converted

PICTURE = DOORWAY.frame([approach(1, 0)], 2)


def saved(path, kind):
    Image.fromarray(PICTURE[..., ::-1]).save(path, kind)
    return path


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.jfif", "JPEG"),
        ("a", "JPEG"),
        ("a.gif", "GIF"),
        ("a.mp4", "PNG"),
        ("a.jpg", "WEBP"),
        ("b", "AVIF"),
        ("c", "TIFF"),
        ("d", "BMP"),
    ],
)
def test_a_picture_is_read_whatever_its_name(tmp_path, name, kind):
    path = saved(tmp_path / name, kind)
    assert is_photo(str(path))
    assert cv2.absdiff(read_photo(path), PICTURE).mean() < 4


def test_an_iphones_photo_is_read_upright(tmp_path, edgegait, monkeypatch):
    """tests/turned.heic is a quarter red, at the top left once its rotation is applied."""
    pytest.importorskip("pi_heif")
    path = shutil.copy(__file__.replace("test_pictures.py", "turned.heic"), tmp_path / "IMG_1")
    picture = read_photo(path)
    assert is_photo(str(path)) and picture.shape == (128, 64, 3)
    assert np.abs(picture[20, 10] - np.array([0, 0, 255])).max() < 12 > picture[100, 50].max()
    (tmp_path / "cut.heic").write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="cut short"):
        read_photo(tmp_path / "cut.heic")
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    assert edgegait("identify", path).refused("[heic]")


@pytest.mark.parametrize(("name", "kind"), [("a.gif", "gif"), ("a", "mjpeg"), ("a.jpg", "mp4")])
def test_a_video_is_no_photo_whatever_its_name(edgegait, clip, tmp_path, name, kind):
    path = converted(clip(1, 2), tmp_path / name, f"-q:v 3 -f {kind}")
    assert len(edgegait("identify", path, "--json").lines) == 1


def test_a_folder_holds_photos_if_they_are_few_or_show_different_views(tmp_path):
    def folder(name, pictures):
        (tmp_path / name).mkdir()
        for number, picture in enumerate(pictures):
            cv2.imwrite(str(tmp_path / name / f"{number}.jpg"), picture)
        return str(tmp_path / name)

    colours = np.random.default_rng(0).integers(0, 256, (30, 4, 4, 3), np.uint8)
    few = folder("few", [PICTURE] * 2)
    album = folder("album", [cv2.resize(patches, (64, 64)) for patches in colours])
    film = folder("film", [PICTURE] * 30)
    photos = [f"{few}/0.jpg", f"{few}/1.jpg", *(f"{album}/{number}.jpg" for number in range(30))]
    assert with_photos([few, album, film, "rtsp://cam"], Settings()) == [
        *photos,
        film,
        "rtsp://cam",
    ]


def test_a_folder_of_photos_enrols_and_is_identified(edgegait, faces, photo, tmp_path):
    for name, series in ("gallery", 1), ("probes", 2):
        (tmp_path / name).mkdir()
        shutil.copy(photo(1, series), tmp_path / name / "front.jfif")
        shutil.copy(photo(1, series, 15), tmp_path / name / "turned")
    assert "2 photos" in edgegait("enrol", "one", tmp_path / "gallery", "--consent=identity").out
    visits = edgegait("identify", tmp_path / "probes", "--json").lines
    assert [visit["person"] for visit in visits] == ["one", "one"]
