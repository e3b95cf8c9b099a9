"""The CPU time that the page and `history` take with 100,000 visits and 200 people."""

import subprocess
import sys
from datetime import date, timedelta
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage
from statistics import median

from edgegait import People
from edgegait.config import Settings
from edgegait.history.review import Evidence
from edgegait.roster.records import NewWalk
from edgegait.web.account import Account
from edgegait.web.app import owners_app
from edgegait.web.site import Site
from tests.test_history import visit

VISITS, PEOPLE, DAYS = 100_000, 200, 29


class Quiet(Site):
    settings = Settings(review_hours=24)

    def doors(self):
        return [{"device": "door", "online": True, "review_hours": 24}]


def cpu_s():
    return sum(sum(getrusage(who)[:2]) for who in (RUSAGE_SELF, RUSAGE_CHILDREN))


def timed(work):
    def once():
        start = cpu_s()
        work()
        return cpu_s() - start

    return median(once() for _ in range(5))


def test_each_answers_quickly(folder):
    (folder / "config.toml").write_text("review_hours = 24")
    with People.open(folder) as people, people.past.database.transaction():
        for person in range(PEOPLE):
            walks = [NewWalk("door", "clip", 2, bytes([take]) * 8000) for take in range(4)]
            people.roster.enrol(f"p{person}", ["identity", "health"], walks)
        for index in range(VISITS):
            name, age = (
                f"p{index // 5 % PEOPLE}" if index % 5 else None,
                DAYS * (1 - index / VISITS),
            )
            evidence = Evidence(bytes(16_000)) if age < 1 else None
            way = ("arrived", "left")[index % 2]
            people.past.add(visit(f"{index:032x}", name, age), way, evidence, 0.9)
    account = Account("127.0.0.1", 1, **Account.hashed("a password"))
    client = owners_app(Quiet(folder), account).test_client()
    client.post("/login", json={"password": "a password"}, headers={"X-Requested-With": "x"})

    def get(route):
        assert client.get(route).status_code == 200

    def command(*words):
        words = [sys.executable, "-m", "edgegait", *map(str, words)]
        subprocess.run(words, check=True, stdout=subprocess.DEVNULL)

    start = timed(lambda: command("--version"))
    print(f"\nedgegait --version: {start:.3f} s")
    for route in "/overview", "/visits", "/people", "/person?name=p7":
        print(f"{route}: {timed(lambda route=route: get(route)):.3f} s")
    filters = ["--person", "p7"], ["--since", date.today() - timedelta(1)], ["--device", "other"]
    for words in [], *filters, ["--json", "--last", 1000], ["--json"]:
        seconds = timed(lambda words=words: command("history", *words))
        print("history", *words, f": {seconds:.3f} s, {seconds / start:.1f} times the start")
