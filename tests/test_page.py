"""The installer's page, in a real browser."""

import json
import re
import socket
import subprocess
import sys
from dataclasses import replace
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect, sync_playwright

from edgegait.config import Settings
from edgegait.people.advice import advice
from edgegait.people.enrolment import tracklets_in
from edgegait.synthetic import light
from edgegait.synthetic.camera import Camera
from edgegait.synthetic.doorway import DOORWAY, approach, crossing
from edgegait.synthetic.scene import Scene
from tests.conftest import FPS, eventually, free_port, listens, needs, service

NAME = "<b>Zoë</b> & 'co'"
SIZES = {"phone": {"width": 390, "height": 800}, "desktop": {"width": 1280, "height": 800}}
expect.set_options(timeout=40_000)


def address(text):
    return re.search(r"http://\S+", text)[0]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=needs("chromium"), args=flags)


@pytest.fixture(scope="module")
def comings_and_goings(tmp_path_factory):
    walks = [
        approach(1, 0),
        replace(crossing(1, 0), start=(-3.2, 4.2), end=(3.2, 4.2), start_s=5.5),
    ]
    return DOORWAY.save(walks, tmp_path_factory.mktemp("page") / "door.mp4", FPS)


def open_page(browser, url, size):
    page, faults = browser.new_page(viewport=SIZES[size]), []
    page.on("pageerror", faults.append)
    page.on("request", lambda r: r.url.startswith((url, "blob:")) or faults.append(r.url))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(url)
    expect(page.locator("#picture")).to_have_js_property("naturalWidth", 640)
    return page, faults


def tap(page, *points):
    box = page.locator("#marks").bounding_box()
    for x, y in points:
        page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])


@pytest.mark.parametrize("size", SIZES)
def test_from_aiming_to_a_recognised_visit(edgegait, folder, clip, browser, size, pytestconfig):
    with service("--source", clip(1, 0), "--loop"):
        eventually((folder / "service.lock").exists)
        page, faults = open_page(
            browser, address(edgegait("setup", "--port", port := free_port()).out), size
        )
        page.get_by_text("Start walk test").click()
        expect(page.locator("[data-walks=test]")).to_contain_text("A good walk.")

        page.get_by_text("2. Mark the ground").click()
        page.get_by_text("Area to ignore").click()
        tap(page, (0.02, 0.3), (0.25, 0.3), (0.15, 0.9))
        page.get_by_text("Save shape").click()
        expect(page.locator(".ignore")).to_have_count(1)
        page.get_by_text("Mark the door").click()
        tap(page, (0.5, 0.95))
        expect(page.locator(".door")).to_have_count(1)
        assert Settings.load(folder).door == pytest.approx((0.5, 0.95), abs=0.01)

        page.get_by_text("4. Enrol").click()
        page.get_by_text("Start their walks").click()
        expect(page.locator("[data-walks=enrol] li")).to_have_count(2)
        page.get_by_label("Name").fill(NAME)
        page.get_by_label("being recognised").check()
        page.get_by_role("button", name="Enrol", exact=True).click()
        expect(page.locator("#message")).to_contain_text(f"Enrolled {NAME}")
        expect(page.locator("#visits b").first).to_have_text(NAME)
        assert page.evaluate("document.documentElement.scrollWidth") <= SIZES[size]["width"]
        page.evaluate("scrollTo(0, 0)")
        page.screenshot(
            path=pytestconfig.cache.mkdir("screenshots") / f"{size}.png", full_page=True
        )

        page.get_by_role("button", name="Forget").click()
        expect(page.locator("body")).to_contain_text("Erased")
        assert edgegait("people", "--json").lines == []
        page.get_by_text("Close page").click()
        eventually(lambda: not listens(port))
        assert faults == []


def test_calibrating_with_no_service_and_stopping_with_the_page(
    folder, comings_and_goings, browser
):
    words = ["setup", "--source", comings_and_goings, "--port", str(free_port())]
    with subprocess.Popen(
        [sys.executable, "-m", "edgegait", *words], stdout=subprocess.PIPE, text=True
    ) as setup:
        try:
            page, _ = open_page(browser, address(setup.stdout.readline()), "phone")
            page.get_by_text("3. Calibrate").click()
            page.get_by_label("Your height").fill(f"{approach(1, 0).body.height_m:.2f}")
            page.get_by_role("button", name="Calibrate", exact=True).click()
            expect(page.locator("#message")).to_contain_text("no whole walk")
            page.get_by_text("Start walking").click()
            expect(page.locator("[data-walks=calibrate] li")).to_have_count(2)
            page.get_by_role("button", name="Calibrate", exact=True).click()
            expect(page.locator("#calibration")).to_contain_text("Calibrated: 2.")
            page.get_by_text("Close page").click()
            assert setup.wait(10) == 0
        finally:
            setup.kill()


def status(url, body=None):
    try:
        return urlopen(url, body and json.dumps(body).encode()).status
    except HTTPError as error:
        return error.code


def test_it_is_off_until_asked_needs_its_token_and_stops_by_itself(edgegait, folder, empty_scene):
    port = free_port()
    with service("--source", empty_scene, "--loop") as running:
        eventually((folder / "service.lock").exists)
        assert not listens(port)
        url = address(edgegait("setup", "--port", port, "--minutes", 0.08).out)
        assert url.startswith("http://127.0.0.1:")
        bare = f"http://127.0.0.1:{port}/"
        assert [
            status(bare + path) for path in ("", "picture", "x/picture", "x/static/page.js")
        ] == [403] * 4
        assert status(url + "picture") == 200
        for bad in {"broker": "elsewhere"}, {"door": [2, 2]}, {"camera_height_m": 2}:
            assert status(url + "placement", bad) == 400
        assert status(url + "enrol", {"name": "x", "scopes": ["health"]}) == 400
        assert not (folder / "config.toml").exists()
        eventually(lambda: not listens(port))
        with socket.create_server(("127.0.0.1", 0)) as taken:
            refusal = edgegait("setup", "--port", taken.getsockname()[1])
        assert refusal.code and "cannot listen" in refusal.err
        assert running.poll() is None


@pytest.mark.parametrize(
    ("scene", "walk", "fps", "said"),
    [
        (DOORWAY, {}, FPS, ""),
        (Scene(Camera(2.2, 0, 50)), {}, FPS, "feet are out of view"),
        (DOORWAY, {"start": (0, 3.2)}, FPS, "Too few steps"),
        (Scene(Camera(4.2, 52, 65)), {"start": (0, 5.5), "end": (0, 1.5)}, FPS, "too steep"),
        (replace(DOORWAY, light=light.low_light, noise=1), {}, FPS, "too dark"),
        (DOORWAY, {}, 6, "too few frames"),
    ],
)
def test_the_walk_test_says_what_is_wrong(scene, walk, fps, said):
    (tracklet,) = tracklets_in("", scene.film([replace(approach(1, 0), **walk)], fps), Settings())
    assert said in " ".join(advice(tracklet)) and bool(said) == bool(advice(tracklet))
