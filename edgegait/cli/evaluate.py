"""The command `evaluate`, and the names of its protocols."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace

from edgegait.config import GAIT_MATCHERS
from edgegait.errors import InputError
from edgegait.lab.evaluation import (
    cycles,
    doors,
    doorsteps,
    faces,
    fortnight,
    living,
    masks,
    papers,
    physique,
    regularity,
    rendered,
    video,
    vision,
)
from edgegait.lab.evaluation.figures import Bench, Figure

_PUBLIC = {
    "cross-view": masks.cross_view,
    "scant": masks.scant,
    "door": masks.door,
    "rosters": masks.rosters,
    "casia-a": masks.casia_a,
    "casia-cycles": cycles.casia_cycles,
    "kth": video.kth,
    "tomorrow": doors.tomorrow,
    "tomorrow-couple": lambda bench: doors.tomorrow(bench, 2),
    "new-door": doors.new_door,
    "new-door-learning": lambda bench: doors.new_door(replace(bench, learns=True)),
    "odd-cameras": doors.odd_cameras,
    "held-out": doors.held_out,
    "turned": doors.turned,
    "teaching": living.teaching,
    "kth-elsewhere": video.kth_elsewhere,
    "kth-rosters": video.kth_rosters,
    "street-people": doorsteps.street_people,
    "things": doorsteps.things,
    "spoilt": doorsteps.spoilt,
    "interruptions": doorsteps.interruptions,
    "hand-over": doorsteps.hand_over,
    "kth-carrying": doorsteps.kth_carrying,
    "sbi": vision.sbi,
    "cdnet": vision.cdnet,
    "pets": vision.pets,
    "kth-cadence": physique.kth_cadence,
    "carrying": physique.carrying,
    "custom": physique.custom,
    "gist-joints": regularity.gist_joints,
    "gist-video": regularity.gist_video,
    "kth-regularity": regularity.kth_regularity,
}
_FACES = {
    "lfw": faces.lfw_rosters,
    "fortnight": fortnight.fortnight,
    "pointing": faces.pointing,
    "fusion": faces.fusion,
    "clothes": faces.clothes,
    "chokepoint": faces.chokepoint,
}
_RENDERED = {
    "rendered-cycles": cycles.rendered_cycles,
    "doorway": rendered.doorway,
    "look-alikes": fortnight.look_alikes,
    "adverse": rendered.adverse,
    "others": rendered.others,
    "crowd": rendered.crowd,
    "lengths": physique.lengths,
}
_ON_REQUEST = {
    "odd-cameras-learning": lambda bench: doors.odd_cameras(replace(bench, learns=True)),
    "slowing": living.slowing,
    "vaidya": papers.vaidya,
    "kuchi": papers.kuchi,
    "face-zones": faces.face_zones,
    "underwater": video.underwater,
    "segmenters": video.segmenters,
    "shape-codebook": vision.shape_codebook,
    "placement": rendered.placement,
}
_OWN = {"clips": video.own_clips}
_PROTOCOLS = _PUBLIC | _FACES | _RENDERED | _ON_REQUEST | _OWN


def evaluate(options: Namespace) -> None:
    bench = Bench(options.model, options.data, options.clips, options.faces)
    if options.matchers is not None:
        for row in papers.table(bench, options.matchers or GAIT_MATCHERS):
            print(row, flush=True)
        return
    allowed = [*(_PUBLIC if options.data else []), *(_OWN if options.clips else _RENDERED)]
    allowed += _FACES if options.data and options.faces else []
    figures: dict[str, list[Figure]] = {name: [] for name in options.protocols or allowed}
    if unknown := figures.keys() - _PROTOCOLS.keys():
        raise InputError(f"no protocol {min(unknown)}; choose from {', '.join(_PROTOCOLS)}")
    if options.report:
        from edgegait.lab.evaluation.report import write_report  # fail early without matplotlib
    for name, results in figures.items():
        print(name)
        for figure in _PROTOCOLS[name](bench):
            print(f"  {figure}", flush=True)
            results.append(figure)
    if options.report:
        sets = {"casia-b": bench.validation} if options.data else {}
        sets |= {"clips": video.own_walks(bench)} if options.clips else {}
        print(f"Wrote {write_report(options.report, figures, sets, bench.model)}")
