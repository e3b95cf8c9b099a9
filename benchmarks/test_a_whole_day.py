"""24 hours of rendered footage through the service and a broker, as fast as they will go."""

import json
import math
import os
import threading
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from edgegait.config import Settings
from edgegait.service.loop import Service
from edgegait.synthetic.doorway import DOORWAY, approach, crossing

FPS, HOURS = 10, 24
CALLER_EVERY_S, CROWD_EVERY_S, EVENT_S = 600, 7200, 20


def resources(folder):
    return {
        "memory, MB": int(Path("/proc/self/statm").read_text().split()[1]) >> 8,
        "threads": threading.active_count(),
        "open files": len(os.listdir("/proc/self/fd")),
        "databases, KB": sum(path.stat().st_size for path in folder.glob("*.db")) >> 10,
    }


class Day:
    """Dusk and dawn, passing clouds, a porch light, sensor noise, and a shower every other hour."""

    name, live, fps, length = "day", False, FPS, None

    def __init__(self, folder):
        def film(walks):
            return [frame for frame, _ in DOORWAY.film(walks, FPS)]

        self.hourly, self._folder, rng = [], folder, np.random.default_rng(0)
        self._callers = [film([approach(person, 2)]) for person in (1, 2, 19)]
        self._crowd = film(
            [replace((approach, crossing)[n % 2](n, n // 2), start_s=1 + n / 2) for n in range(12)]
        )
        self._empty = [DOORWAY.frame([], n) for n in range(23)]
        self._rain = np.zeros((31, 240, 320, 3), np.uint8)
        for streaks in self._rain:
            for x, y in rng.integers(0, (320, 240), (150, 2)).tolist():
                cv2.line(streaks, (x, y), (x + 2, y + 12), (45, 45, 45))

    def frames(self):
        for index in range(HOURS * 3600 * FPS):
            seconds, (event, since) = index / FPS, divmod(index, CALLER_EVERY_S * FPS)
            film = (
                self._crowd
                if event * CALLER_EVERY_S % CROWD_EVERY_S == 0
                else self._callers[event % 3]
            )
            frame = film[since] if since < len(film) else self._empty[index % len(self._empty)]
            daylight = 0.62 + 0.38 * math.cos(2 * math.pi * seconds / 86400)
            clouds, porch = 0.85 + 0.15 * math.sin(seconds / 7), 0.25 * (seconds % 900 > 700)
            rain = self._rain[index % len(self._rain)]
            yield (
                cv2.addWeighted(
                    frame, daylight * clouds + porch, rain, float(100 < seconds % 7200 < 160), 0
                ),
                seconds,
            )
            if index % (3600 * FPS) == 3000 * FPS:
                self.hourly.append(resources(self._folder))


def test_nothing_grows_and_an_empty_scene_makes_no_visit(home, mosquitto):
    messages, day = mosquitto.start().subscribe("edgegait/d/visit"), Day(home)
    Service(home, Settings(device="d", broker=mosquitto.url), lambda _: day, print).run()
    visits = [v for m in messages.queue if (v := json.loads(m.payload))["phase"] == "ended"]
    unprompted = [visit for visit in visits if visit["start_s"] % CALLER_EVERY_S > EVENT_S]
    seen = {visit["start_s"] // CALLER_EVERY_S for visit in visits}
    print(f"\n{len(visits)} visits at {len(seen)} events; {len(unprompted)} in an empty scene")
    print("hour 3:", day.hourly[2], "\nhour 24:", day.hourly[-1])
    assert unprompted == []
    for name, early in day.hourly[2].items():
        assert max(hour[name] for hour in day.hourly[2:]) <= 1.1 * early + 2, name
