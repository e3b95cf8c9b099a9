"""The page, in a real browser."""

import io
import json
import re
import shutil
import socket
import ssl
import subprocess
import sys
from dataclasses import replace
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from edgegait import People
from edgegait.capture.sources import open_source
from edgegait.config import Settings
from edgegait.events import Trait
from edgegait.people.advice import advice
from edgegait.people.enrolment import tracklets_in
from edgegait.synthetic import light
from edgegait.synthetic.camera import Camera
from edgegait.synthetic.doorway import DOORWAY, STRANGER, approach, crossing
from edgegait.synthetic.scene import Scene
from edgegait.tracking.visits import OpenVisit
from edgegait.web.certificate import own_certificate
from edgegait.web.gathering import Gathering
from tests.conftest import FPS, eventually, free_port, listens, needs, service
from tests.test_history import visit

NAME = "<b>Zoë</b> & 'co' / " + "W" * 60
PASSWORD, FROM_THE_PAGE = "a long password", {"X-Requested-With": "test"}
SIZES = {"phone": {"width": 390, "height": 800}, "desktop": {"width": 1280, "height": 800}}
expect.set_options(timeout=30_000)


def address(text):
    return re.search(r"https?://\S+", text)[0]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # Playwright's own way past a self-signed certificate restarts requests, and may give up.
        flags = ["--disable-gpu", "--disable-quic", "--ignore-certificate-errors"]
        yield playwright.chromium.launch(executable_path=needs("chromium"), args=flags)


@pytest.fixture(scope="module")
def comings_and_goings(tmp_path_factory):
    walks = [
        approach(1, 0),
        replace(crossing(1, 0), start=(-3.2, 4.2), end=(3.2, 4.2), start_s=5.5),
    ]
    return DOORWAY.save(walks, tmp_path_factory.mktemp("page") / "door.mp4", FPS)


def open_page(browser, url, size, **more):
    page, faults = browser.new_page(viewport=SIZES[size], **more), []
    base = url.partition("#")[0]
    page.on("pageerror", faults.append)
    page.on("request", lambda r: r.url.startswith((base, "blob:")) or faults.append(r.url))
    page.goto(url)
    return page, faults


def press(page, name):
    """By keyboard, since the page ignores a second tap in the same place."""
    expect(button := page.get_by_role("button", name=name, exact=True).first).to_be_enabled()
    button.press("Enter")


def tap(page, *points):
    expect(page.locator("#picture")).to_have_js_property("naturalWidth", 640)
    box = (marks := page.locator("#marks")).bounding_box()
    for x, y in points:
        marks.click(position={"x": x * box["width"], "y": y * box["height"]})


def says(page, words):
    expect(page.locator("#message")).to_contain_text(words)


def log_in(page, password=PASSWORD):
    page.get_by_label("Password").fill(password)
    press(page, "Log in")


@pytest.fixture
def shoot(pytestconfig):
    """Check that nothing widens the page, and leave a screenshot in pytest's cache."""

    def take(page, name):
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        page.screenshot(path=pytestconfig.cache.mkdir("screenshots") / f"{name}.png")

    return take


@pytest.fixture
def turn_on(edgegait, monkeypatch):
    def owners_page(*words):
        monkeypatch.setattr(sys, "stdin", io.StringIO(PASSWORD))
        return address(edgegait("page", "--port", free_port(), *words).out)

    return owners_page


def test_setting_up_on_a_phone_with_mistakes(edgegait, folder, clip, browser, shoot):
    with service("--source", clip(1, 0), "--loop"):
        eventually((folder / "service.lock").exists)
        url = address(edgegait("setup", "--port", port := free_port()).out)
        page, faults = open_page(browser, url, "phone")
        press(page, "Start walk test")
        expect(page.locator("[data-walks=test]")).to_contain_text("A good walk.")
        expect(page.locator("#countdown")).to_contain_text("Closes in 29:")
        shoot(page, "aim")

        page.get_by_text("2. Mark the ground").click()
        press(page, "Mark the door")
        tap(page, (0.5, 0.95))
        expect(page.locator(".door")).to_have_count(1)
        press(page, "Area to ignore")
        tap(page, (0.02, 0.3), (0.25, 0.3), (0.9, 0.9))
        press(page, "Undo point")
        tap(page, (0.15, 0.9))
        page.get_by_text("Save shape").dblclick(delay=100)
        expect(page.locator("#marked li")).to_have_count(2)
        shoot(page, "marks")
        assert Settings.load(folder).ignore[0][2] == pytest.approx((0.15, 0.9), abs=0.01)
        page.get_by_role("button", name="Remove").last.press("Enter")
        press(page, "Go on")
        expect(page.locator(".ignore")).to_have_count(0)
        press(page, "Mark the door")
        page.get_by_text("5. Enrol").click()
        expect(page.locator("[data-tool=door]")).to_have_attribute("aria-pressed", "false")
        tap(page, (0.1, 0.1))

        # The installer's test walk must not become anybody's.
        assert status(url + "enrol", {"name": "x", "scopes": ["identity"]}) == 400
        for is_reloaded in True, False:
            page.get_by_label("Name", exact=True).fill(NAME)
            page.locator("#enrol").get_by_label("being recognised").check()
            press(page, "Start their walks")
            expect(page.locator("[data-walks=enrol]")).to_contain_text("Watching for")
            if is_reloaded:
                page.reload()
                eventually(lambda: json.load(urlopen(url + "state"))["task"] is None)
                page.get_by_text("5. Enrol").click()
        expect(page.locator("[data-walks=enrol]")).to_contain_text("Walk 2")
        shoot(page, "enrol")
        press(page, "Enrol")
        says(page, f"Enrolled {NAME}")
        expect(page.locator("#latest b").first).to_have_text(NAME)
        assert Settings.load(folder).door == pytest.approx((0.5, 0.95), abs=0.01)

        page.get_by_role("link", name="People").click()
        page.locator("#people a").click()
        expect(page.locator("#person-name")).to_have_text(NAME)
        shoot(page, "long-name")
        press(page, "Forget")
        press(page, "Go on")
        expect(page.locator("#people li")).to_have_count(0)
        assert edgegait("people", "--json").lines == []

        assert edgegait("setup", "--port", port).code == 0
        expect(page.locator("#ended")).to_contain_text("replaced")
        assert faults == []


def test_calibrating_with_no_service_and_stopping_with_the_page(
    folder, comings_and_goings, browser, shoot
):
    words = ["setup", "--source", comings_and_goings, "--port", str(free_port())]
    with subprocess.Popen(
        [sys.executable, "-m", "edgegait", *words], stdout=subprocess.PIPE, text=True
    ) as setup:
        try:
            page, faults = open_page(browser, address(setup.stdout.readline()), "desktop")
            page.get_by_text("4. Calibrate").click()
            press(page, "Start walking")
            for label, value in ("Camera height", "220"), ("Tilt", "20"), ("side to side", "70"):
                page.get_by_label(label).fill(value)
            press(page, "Save camera")
            says(page, "0.3 to 20 metres")
            page.get_by_label("Camera height").fill("7.2")
            press(page, "Save camera")
            expect(page.locator("dialog")).to_contain_text("2.19 metres")
            press(page, "Cancel")
            page.get_by_label("Your height").fill(f"{approach(1, 0).body.height_m:.2f}")
            expect(page.locator("[data-walks=calibrate]")).to_contain_text("Walk 3")
            press(page, "Calibrate")
            expect(page.locator("#calibration")).to_contain_text("Calibrated: 2.")
            shoot(page, "calibrate")

            page.get_by_text("3. Lens").click()
            press(page, "Mark an edge")
            tap(page, (0.1, 0.14), (0.5, 0.08), (0.9, 0.14))
            press(page, "Find distortion")
            says(page, "distortion is 0.")
            assert Settings.load(folder).lens_distortion > 0.1
            press(page, "Close page")
            assert setup.wait(10) == 0 and faults == []
        finally:
            setup.kill()


def test_the_owner_logs_in_teaches_and_manages_people(home, clip, browser, turn_on, shoot):
    with People.open(home) as people:
        people.roster.enrol("walker-3", ["identity", "health"], [])
        for day in range(56):
            pace = 1.1 + 0.0035 * day + 0.01 * (day % 3)
            traits = {"pace": Trait("", pace, "m/s"), "cadence": Trait("", 85 * pace, "steps/min")}
            people.past.add(visit(str(day), "walker-3", day + 1, traits=traits), "left", None, 0.9)
    (home / "config.toml").write_text('device = "front-door"\ncamera_side = "outside"')
    url = turn_on()
    with service("--source", clip(STRANGER, 2), "--loop"):
        eventually(lambda: listens(urlsplit(url).port))
        private = "overview", "visits", "picture", "export?name=one", "visit-picture?id=1"
        assert {status(url + route) for route in private} == {401}
        page, faults = open_page(browser, url, "phone")
        log_in(page, "not the password")
        says(page, "not the password")
        log_in(page)
        page.get_by_role("link", name="Review").first.click()
        page.get_by_label("Keep them for").select_option("24")
        press(page, "Save")
        expect(page.locator("#review img").nth(1)).not_to_have_js_property("naturalWidth", 0)
        shoot(page, "review")
        page.get_by_role("button", name=re.compile("Say who|Someone else")).first.press("Enter")
        press(page, "walker-3")
        page.locator("dialog").get_by_role("checkbox").first.check()
        shoot(page, "similar")
        press(page, "Done")
        expect(page.locator("#message button")).to_have_text("Undo")
        page.get_by_role("link", name="Visits").click()
        expect(page.locator("#visits")).to_contain_text("your answer")
        assert page.locator("#day-title").bounding_box()["height"] < 50
        shoot(page, "visits")
        press(page, "Undo")
        expect(page.locator("#visits")).not_to_contain_text("your answer")

        other, _ = open_page(browser, url + "#person/walker-3", "desktop", color_scheme="dark")
        log_in(other)
        expect(other.locator("#change")).to_contain_text("pace is down")
        expect(other.locator("#items")).not_to_contain_text("Learnt walk")
        shoot(other, "person")
        with other.expect_download() as download:
            other.get_by_text("Download as CSV").click()
        assert b"walker-3" in download.value.path().read_bytes()
        other.locator("#consent").get_by_label("labels of their gait").uncheck()
        press(other, "Save consent")
        press(other, "Go on")
        expect(other.locator("#walking")).to_be_hidden()
        page.get_by_role("link", name="People").click()
        other.get_by_label("New name").fill(NAME)
        press(other, "Rename")
        expect(page.locator("#people")).to_contain_text(NAME)
        shoot(page, "people")

        assert status(url + "login", {"password": PASSWORD}) == 403  # as from another site
        guesses = [status(url + "login", {"password": "x"}, FROM_THE_PAGE) for _ in range(6)]
        assert guesses[:3] == [403] * 3 and 429 in guesses
        assert faults == []


def test_one_page_over_tls_for_a_fleet_of_three(
    rig, home, clip, empty_scene, browser, turn_on, shoot
):
    shutil.copy(home / "roster.db", rig.folder)
    certificate = own_certificate(rig.root, "127.0.0.1")
    url = turn_on("--data-dir", rig.folder, "--cert", certificate)
    rig.serve()
    (front := rig.board("front")).joinpath("config.toml").write_text("review_hours = 1")
    rig.run(front, clip(STRANGER, 2))
    rig.board("garage")
    rig.run(rig.board("garden"), empty_scene)
    eventually(lambda: listens(urlsplit(url).port))
    context = ssl.create_default_context(cafile=certificate)
    with socket.create_connection(("127.0.0.1", urlsplit(url).port)):  # a client that is silent
        assert url.startswith("https:") and urlopen(url, context=context, timeout=8).status == 200
    with pytest.raises(HTTPError) as refusal:
        urlopen(url.replace("https", "http"))
    assert b"https://" in refusal.value.read()
    page, faults = open_page(browser, url + "#doors", "desktop")
    log_in(page)
    expect(page.locator("#doors li")).to_contain_text(["Working", "Offline", "Working"])
    shoot(page, "fleet")
    page.get_by_role("link", name="Review").click()
    expect(page.locator("#review img").first).not_to_have_js_property("naturalWidth", 0)
    eventually(lambda: "front" not in rig.fleet.pending())
    page.get_by_role("button", name=re.compile("Say who|Someone else")).first.press("Enter")
    press(page, "one")
    says(page, "learnt from the walk")
    with People.open(front) as people:
        assert len(people["one"].wardrobe) == 1 and faults == []


@pytest.mark.parametrize(
    ("host", "scheme"), [("::1", "http"), ("localhost", "http"), ("0.0.0.0", "https")]
)
def test_off_loopback_the_owners_page_uses_tls(turn_on, edgegait, folder, host, scheme):
    assert turn_on("--host", host).startswith(f"{scheme}://")
    assert PASSWORD not in (folder / "page.json").read_text()
    assert edgegait("page", "--off").code == 0 and not (folder / "page.json").exists()


def test_no_visit_is_lost_while_pages_come_and_go(edgegait, home, clip, browser):
    with service("--source", clip(1, 2), "--loop"), People.open(home) as people:
        eventually((home / "service.lock").exists)
        port, page = free_port(), browser.new_page()
        for minutes in 5, 5, 5, 0.1:
            page.goto(address(edgegait("setup", "--port", port, "--minutes", minutes).out))
            expect(page.locator("#countdown")).to_contain_text("Closes in")
        expect(page.locator("#ended")).to_contain_text("time has run out")
        eventually(lambda: not listens(port))
        so_far = len(list(people.history()))
        eventually(lambda: len(list(people.history())) > so_far + 1)
        starts = [seen.start_s for seen in people.history()]
    source = open_source(str(clip(1, 2)))
    assert max(np.diff(starts)) < 1.5 * sum(1 for _ in source.frames()) / FPS


def status(url, body=None, headers=None):
    try:
        return urlopen(Request(url, body and json.dumps(body).encode(), headers or {})).status
    except HTTPError as error:
        return error.code


def test_it_is_off_until_asked_needs_its_token_and_outlasts_a_busy_port(
    edgegait, folder, empty_scene
):
    port = free_port()
    with service("--source", empty_scene, "--loop") as running:
        eventually((folder / "service.lock").exists)
        assert not listens(port)
        url = address(edgegait("setup", "--port", port, "--minutes", 1).out)
        assert url.startswith("http://127.0.0.1:")
        bare = f"http://127.0.0.1:{port}/"
        assert [
            status(bare + path) for path in ("", "picture", "x/picture", "x/static/page.js")
        ] == [403] * 4
        eventually(lambda: status(url + "picture") == 200)
        assert status(url + "export?name=x") == 403
        for bad in {"broker": "elsewhere"}, {"door": [2, 2]}, {"camera_height_m": 2}:
            assert status(url + "placement", bad) == 400
        assert status(url + "enrol", {"name": "x", "scopes": ["health"]}) == 400
        assert not (folder / "config.toml").exists()
        with socket.create_server(("127.0.0.1", 0)) as taken:
            refusal = edgegait("setup", "--port", taken.getsockname()[1])
        assert refusal.code and "cannot listen" in refusal.err
        assert status(url + "state") == 200 and running.poll() is None


@pytest.mark.parametrize(
    ("scene", "walk", "fps", "said"),
    [
        (DOORWAY, {}, FPS, ""),
        (Scene(Camera(2.2, 0, 50)), {}, FPS, "feet are out of view"),
        (DOORWAY, {"start": (0, 3.2)}, FPS, "Too few steps"),
        (Scene(Camera(4.2, 52, 65)), {"start": (0, 5.5), "end": (0, 1.5)}, FPS, "too steep"),
        (replace(DOORWAY, light=light.low_light, noise=1), {}, FPS, "too dark"),
        (DOORWAY, {}, 5, "too few frames"),
    ],
)
def test_the_walk_test_says_what_is_wrong(scene, walk, fps, said):
    (tracklet,) = tracklets_in("", scene.film([replace(approach(1, 0), **walk)], fps), Settings())
    assert said in " ".join(advice(tracklet)) and bool(said) == bool(advice(tracklet))


def test_no_walk_in_sweeping_light_is_called_good():
    scene = replace(DOORWAY, light=light.headlights)
    films = (scene.film([approach(person, 4)], FPS) for person in (1, 2, 3))
    said = [advice(each) for film in films for each in tracklets_in("", film, Settings())]
    assert said and all("light keeps changing" in " ".join(texts) for texts in said)


def test_a_walk_in_company_is_not_called_good():
    walks = [replace(approach(n, 0), start=(x, 6), end=(x, 2)) for n, x in [(1, -0.9), (2, 0.9)]]
    tracklets = tracklets_in("", DOORWAY.film(walks, FPS), Settings())
    assert tracklets and all("walk alone" in " ".join(advice(each)) for each in tracklets)


@pytest.mark.parametrize(
    ("task", "last", "hint"), [("test", "Walk 13:", "Nobody"), ("enrol", "Walk 12:", "no more")]
)
def test_gathering_speaks_up_after_twelve_walks_and_when_nobody_comes(task, last, hint):
    gathering = Gathering(task, "phone", None)
    assert gathering.summary("phone", "Nobody")["hint"] is None
    for _ in range(13):
        gathering.add(OpenVisit(), Settings())
    gathering.seen_at -= 16
    summary = gathering.summary("another", "Nobody")
    assert summary["walks"][-1]["remark"].startswith(last) and len(summary["walks"]) == 12
    assert hint in summary["hint"] and not summary["is_ours"]
