import json
import ssl
import subprocess
import sys
import threading
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgegait import InputError, Visit
from edgegait.config import Settings
from edgegait.events import Trait
from edgegait.lab.schemas import SCHEMAS, write_schemas
from edgegait.mqtt import delivery as delivery_module
from edgegait.mqtt import link as link_module
from edgegait.mqtt.broker import Broker
from edgegait.mqtt.connection import Connection, LinkError
from edgegait.mqtt.delivery import Delivery
from edgegait.mqtt.link import Link
from edgegait.mqtt.outbox import Outbox
from edgegait.people.erasure import erase, withdraw
from edgegait.roster.store import Roster
from edgegait.service import loop as service
from tests.conftest import eventually

PUBLISHED = Path(__file__).parents[1] / "docs" / "schemas"
RETAINED = ("availability", "stats", "update", "state", "alarm")
VISIT = Visit(id="0", device="door", phase="ended", status="stranger", start_s=0, end_s=1)


def payload(messages):
    return json.loads(messages.get(timeout=20).payload)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(service, "_PATIENCE_S", 1)


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_run_delivers_everything_before_it_exits(edgegait, home, clip, mosquitto, version):
    (home / "config.toml").write_text(f'mqtt_version = "{version}"')
    messages = mosquitto.start().subscribe("edgegait/door/visit")
    availability = mosquitto.subscribe("edgegait/door/availability")
    assert (
        edgegait("run", "--source", clip(2, 2), "--broker", mosquitto.url, "--device", "door").code
        == 0
    )
    online, offline = (availability.get(timeout=5) for _ in range(2))
    decided, ended = (messages.get(timeout=5) for _ in range(2))
    assert (online.payload, offline.payload) == (b"online", b"offline")
    assert (ended.topic, ended.qos) == ("edgegait/door/visit", 1)
    assert json.loads(ended.payload)["person"] == "Zoë / #2+"
    assert not json.loads(ended.payload)["delayed"]
    assert hasattr(decided.properties, "MessageExpiryInterval") == (version == "5")
    assert set(mosquitto.retained("edgegait/door/#")) == {f"edgegait/door/{t}" for t in RETAINED}


@pytest.mark.parametrize(
    ("end", "code"), [(subprocess.Popen.kill, -9), (subprocess.Popen.terminate, 0)]
)
def test_a_service_that_ends_goes_offline(edgegait, home, clip, mosquitto, end, code):
    availability = mosquitto.start().subscribe("edgegait/door/availability")
    words = ["run", "--source", clip(1, 2), "--broker", mosquitto.url, "--device", "door"]
    with subprocess.Popen([sys.executable, "-m", "edgegait", *words, "--loop"]) as process:
        try:
            assert availability.get(timeout=30).payload == b"online"
            assert edgegait(*words).refused("another service")
        finally:
            end(process)
    assert availability.get(timeout=10).payload == b"offline"
    assert process.returncode == code


def test_visits_outlast_a_missing_broker_and_arrive_as_delayed(
    edgegait, home, clip, mosquitto, impatient
):
    words = ["--broker", mosquitto.url, "--device", "door"]
    assert edgegait("run", "--source", clip(1, 2), *words).refused("kept for the next run: 1")
    messages = mosquitto.start().subscribe("edgegait/door/visit")
    edgegait("run", "--source", clip(2, 2), *words)
    received = [payload(messages) for _ in range(3)]
    assert [(v["person"], v["delayed"]) for v in received if v["phase"] == "ended"] == [
        ("one", True),
        ("Zoë / #2+", False),
    ]


@pytest.mark.parametrize("has_outage", [False, True])
def test_only_an_outage_drops_decisions_and_delays_ended_visits(
    folder, mosquitto, monkeypatch, has_outage
):
    """The link's clock is moved on by the outage's length, and the freshness is the real one."""
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + lost_s, sleep=time.sleep)
    lost_s = 0
    for module in delivery_module, link_module:
        monkeypatch.setattr(module, "time", clock)
    messages = mosquitto.start().subscribe("edgegait/door/visit")
    link = Link(Broker(Settings(broker=mosquitto.url), folder))
    delivery = Delivery(link, "door", Outbox(folder), Roster(folder))
    link.start()
    assert link.connected.wait(20)
    if has_outage:
        mosquitto.stop()
        eventually(lambda: link.problem)
        subscribed, connect = threading.Event(), Connection.__enter__
        monkeypatch.setattr(Connection, "__enter__", lambda c: subscribed.wait(30) and connect(c))
    for number in "012":
        delivery.send(replace(VISIT, id=number, phase="decided"))
        delivery.send(replace(VISIT, id=number))
    if has_outage:
        lost_s = delivery_module.FRESH_S + 1
        messages = mosquitto.start().subscribe("edgegait/door/visit")
        subscribed.set()
    received = [payload(messages) for _ in range(3 if has_outage else 6)]
    link.close(20)
    assert [(v["id"], v["delayed"]) for v in received if v["phase"] == "ended"] == [
        (number, has_outage) for number in "012"
    ]
    assert (delivery.waiting, messages.qsize()) == (0, 0)


def test_two_doors_with_one_name_say_so(folder, mosquitto, monkeypatch, caplog):
    monkeypatch.setattr(link_module, "_FIRST_WAIT_S", 0.05)
    broker = Broker(Settings(broker=mosquitto.start().url), folder)
    links = [Link(broker, "edgegait-door") for _ in range(2)]
    for link in links:
        link.start()
    eventually(lambda: all(link.rivalry for link in links) and "same `device`" in caplog.text)
    for link in links:
        link.close(0)


def test_a_denied_publish_is_reported_and_kept(
    edgegait, home, clip, mosquitto, impatient, tmp_path
):
    (tmp_path / "acl").write_text("topic edgegait/+/availability\n")
    mosquitto.start("allow_anonymous true", f"acl_file {tmp_path / 'acl'}")
    assert edgegait("run", "--source", clip(1, 2), "--broker", mosquitto.url).refused(
        "Not authorized"
    )
    assert len(Outbox(home)) == 1


def test_a_bare_host_means_verified_tls_and_passwords_stay_secret(
    edgegait, home, clip, mosquitto, impatient, caplog
):
    for command in (
        (
            "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj"
            " /CN=broker -addext subjectAltName=IP:127.0.0.1"
        ),
        "mosquitto_passwd -c -b passwords door s3cr/t",
    ):
        subprocess.run(command.split(), cwd=home, check=True, capture_output=True)
    mosquitto.start(
        f"certfile {home}/cert.pem", f"keyfile {home}/key.pem", f"password_file {home}/passwords"
    )

    def run(password):
        return edgegait(
            "run", "--source", clip(1, 2), "--broker", f"door:{password}@127.0.0.1:{mosquitto.port}"
        )

    assert run("s3cr%2Ft").refused("certificate verify failed")
    (home / "config.toml").write_text('ca_file = "cert.pem"')
    wrong, unescaped = run("s3cret"), run("s3cr/t")
    assert wrong.refused("refused the login")
    assert unescaped.refused("special characters")
    assert "s3cr" not in wrong.err + unescaped.err + caplog.text
    assert run("s3cr%2Ft").code == 0


@given(st.sampled_from(["", "mqtt://", "mqtts://", "http://"]), st.text(":/@[]#.a1 é"))
def test_any_broker_address_is_understood_or_refused_without_being_quoted(scheme, rest):
    try:
        broker = Broker(Settings(broker=f"{scheme}me:SECRET@{rest}"), None)
    except InputError as error:
        broker = error
    assert "secret" not in str(broker).lower()


def test_a_full_outbox_drops_and_counts_its_oldest(folder):
    with closing(Outbox(folder, capacity=3)) as outbox:
        for number in range(5):
            outbox.add(replace(VISIT, id=str(number)))
        assert (len(outbox), outbox.dropped, outbox.oldest()[1].id) == (3, 2, "2")


def test_visits_that_wait_in_memory_keep_their_order_and_follow_consent(folder, mosquitto):
    roster, outbox = Roster(folder), Outbox(folder)
    for name in "gone", "private":
        roster.enrol(name, ["identity", "health"], [])
    messages = mosquitto.start().subscribe("edgegait/door/visit")
    link = Link(Broker(Settings(broker=mosquitto.url), folder))
    delivery = Delivery(link, "door", outbox, roster)
    delivery.send(replace(VISIT, id="saved"))
    outbox._db.query("PRAGMA max_page_count = 1")
    traits = {"gait": Trait("limping", 1, ""), "pace": Trait("slow", 1, "x" * 9000)}
    for name in "gone", "private":
        delivery.send(replace(VISIT, id=name, status="known", person=name, traits=traits))
    delivery.send(replace(VISIT, id="last"))
    assert (len(outbox), delivery.waiting) == (1, 4)
    erase(folder, "gone")
    withdraw(folder, "private", "health")
    link.start()
    received = [payload(messages) for _ in range(3)]
    link.close(1)
    assert [(v["id"], list(v["traits"])) for v in received] == [
        ("saved", []),
        ("private", ["pace"]),
        ("last", []),
    ]


def test_an_authority_made_by_mosquittos_recipe_is_accepted_for_its_own_host(
    folder, mosquitto, monkeypatch
):
    def as_in_python_3_13(usual=ssl.create_default_context, **given):
        context = usual(**given)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    (folder / "names").write_text("subjectAltName=IP:127.0.0.1")
    new = "openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for command in (
        f"{new} -x509 -extensions v3_ca -keyout ca.key -out ca.crt -subj /CN=authority",
        f"{new} -x509 -extensions v3_ca -keyout other.key -out other.crt -subj /CN=authority",
        f"{new} -keyout key.pem -out request -subj /CN=broker",
        "openssl x509 -req -in request -CA ca.crt -CAkey ca.key -extfile names -out cert.pem",
    ):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    mosquitto.start(
        "allow_anonymous true", f"certfile {folder}/cert.pem", f"keyfile {folder}/key.pem"
    )
    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)

    def connect(host, authority):
        broker = Broker(Settings(broker=f"{host}:{mosquitto.port}", ca_file=authority), folder)
        with Connection(broker, "", None, print, list):
            pass

    connect("127.0.0.1", "ca.crt")
    for wrong in ("localhost", "ca.crt"), ("127.0.0.1", "other.crt"):
        with pytest.raises(LinkError, match="certificate verify failed"):
            connect(*wrong)


def test_messages_match_their_published_schemas(edgegait, home, clip, mosquitto):
    messages = mosquitto.start().subscribe("edgegait/#")
    edgegait("run", "--source", clip(1, 2), "--broker", mosquitto.url)
    checked = set()
    while (message := messages.get(timeout=5)).payload != b"offline":
        if (topic := message.topic.split("/")[2]) in SCHEMAS:
            jsonschema.validate(
                json.loads(message.payload), json.loads((PUBLISHED / f"{topic}.json").read_text())
            )
            checked.add(topic)
    assert checked == SCHEMAS.keys() - {"reply", "report", "question", "answer", "taught"}


def test_the_published_schemas_are_current(tmp_path):
    write_schemas(tmp_path)
    assert {p.name: p.read_text() for p in tmp_path.glob("*.json")} == {
        p.name: p.read_text() for p in PUBLISHED.iterdir()
    }
