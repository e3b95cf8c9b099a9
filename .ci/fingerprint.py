"""Prints what one processor makes of raw frames: `fingerprint.py FRAMES.npz`.

With clips after the file's name, it decodes them into that file. The first clip is enrolled.
"""

import hashlib
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from edgegait import Pipeline
from edgegait.capture.sources import open_source
from edgegait.gait.templates import phase_templates
from edgegait.people.enrolment import read_clip
from edgegait.roster.store import Roster

FPS = 25


def digest(arrays):
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def fingerprint(clips, folder):
    with closing(Pipeline.open(folder)) as pipeline, closing(Roster(folder)) as roster:
        takes = read_clip("", clips[0], pipeline.settings, pipeline.recogniser.model).takes
        roster.enrol("walker", ["identity"], [take.walk for take in takes])
        pipeline.listeners.append((visits := []).append)
        for frames in clips[1:]:
            for visit in [v for f in frames for v in pipeline.process(*f)] + pipeline.finish():
                print(visit.phase, visit.status, visit.person, visit.start_s, visit.end_s)
    walks = [visit.tracklet.walk() for visit in visits]
    print("masks", digest(mask for walk in walks for mask in walk.masks))
    print("templates", digest(phase_templates(c) for walk in walks for c in walk.cycles()))


if clips := sys.argv[2:]:
    np.savez(sys.argv[1], *([frame for frame, _ in open_source(c).frames()] for c in clips))
else:
    with np.load(sys.argv[1]) as stored, TemporaryDirectory() as scratch:
        timed = [[(f, i / FPS) for i, f in enumerate(stored[key])] for key in stored.files]
        fingerprint(timed, Path(scratch))
