"""The commands and their options."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from datetime import date, datetime
from pathlib import Path
from typing import NoReturn, get_args

from edgegait import __version__
from edgegait.config import DEVICE_NAME, DEVICE_RULE, GAIT_MATCHERS, MatcherName
from edgegait.roster.names import SCOPES
from edgegait.web.account import OWNERS_PORT
from edgegait.web.invitation import LOOPBACK, MINUTES, PORT

_SOURCE = "a video file, a folder of frames, a camera (/dev/video0, picamera, csi) or a URL"
_WATCH = "how long to watch a camera (default: 20)"
_CAMERA = "which of several cameras, by its name in config.toml"
_CONSENT = "what they agreed to: identity[,health,appearance,custom]"
_ANSWERS = {
    "stranger": "it was nobody who is enrolled",
    "wrong": "the name is wrong",
    "undo": "take back the answer, and what was learnt from it",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def parser_of_commands() -> argparse.ArgumentParser:
    common = Parser(add_help=False)
    common.add_argument(
        "--data-dir",
        metavar="DIR",
        default=argparse.SUPPRESS,
        help="the folder of settings and roster (default: $EDGEGAIT_DATA_DIR, or the platform's)",
    )
    parser = Parser(
        "edgegait", description="Recognise enrolled people by their walk.", parents=[common]
    )
    parser.add_argument("--version", action="version", version=f"edgegait {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, module: str, summary: str, *aliases: str) -> argparse.ArgumentParser:
        added = commands.add_parser(
            name, aliases=aliases, help=summary, description=summary, parents=[common]
        )
        added.set_defaults(handler=(module, name))
        return added

    def group(module: str, summary: str) -> Callable[[str, str], Callable[..., object]]:
        parent = commands.add_parser(module, help=summary, description=summary, parents=[common])
        actions = parent.add_subparsers(metavar="ACTION", required=True)

        def action(name: str, summary: str) -> Callable[..., object]:
            added = actions.add_parser(name, help=summary, description=summary, parents=[common])
            added.set_defaults(handler=(module, name.replace("-", "_")))
            return added.add_argument

        return action

    add = command("demo", "demo", "show the whole job on rendered walkers").add_argument
    add(
        "--video",
        type=Path,
        default=Path("edgegait-demo.mp4"),
        help="where to leave the annotated video",
    )

    add = command("enrol", "enrol", "add walks or photos to a person", "enroll").add_argument
    add("name", metavar="NAME")
    add("sources", metavar="SOURCE", nargs="+", help=f"a photo of the face, {_SOURCE}")
    add("--consent", required=True, metavar="SCOPES", help=_CONSENT)
    add("--until", type=date.fromisoformat, metavar="YYYY-MM-DD", help="erase them after this day")
    add("--replace", action="store_true", help="discard their earlier walks, photos and consent")
    add("--seconds", type=float, default=20, help=_WATCH)
    add("--device", metavar="NAME", help=_CAMERA)
    _add_matcher(add)

    add = command("people", "people", "list the enrolled people").add_argument
    add("--walks", action="store_true", help="list each walk too")
    add("--json", action="store_true", help="one JSON object a person")

    forget = command("forget", "people", "erase a person, a walk or one consent")
    forget.add_argument("name", metavar="NAME")
    forget.add_argument("--json", action="store_true")
    add = forget.add_mutually_exclusive_group().add_argument
    add("--walk", type=int, metavar="NUMBER", help="erase only this walk")
    add("--photo", type=int, metavar="NUMBER", help="erase only this photo")
    add("--scope", type=str.lower, choices=SCOPES, help="withdraw only this consent")

    _add_person(group("person", "change, chart or export one person"))

    add = command("history", "history", "list the ended visits, oldest first").add_argument
    add("--person", metavar="NAME")
    add("--since", type=_moment, metavar="DATE", help="YYYY-MM-DD, which a time may follow")
    add("--status", choices=["known", "stranger", "undetermined"])
    add("--device", metavar="NAME", help="only those at this door")
    add("--last", type=_count, metavar="N", help="0 is all (default: 1000, or all with --json)")
    add("--json", action="store_true", help="one JSON object a visit")

    teach = command("teach", "history", "say who a visit was")
    teach.add_argument("visit", metavar="VISIT_ID", help="from `history`; its start will do")
    teach.add_argument("name", metavar="NAME", nargs="?")
    teach.add_argument("--broker", metavar="URL", help="in a fleet's folder; default: its own")
    teach.add_argument("--json", action="store_true")
    add = teach.add_mutually_exclusive_group().add_argument
    for answer, meaning in _ANSWERS.items():
        add(f"--{answer}", dest="answer", action="store_const", const=answer, help=meaning)

    add = command(
        "identify", "identify", "print one line for each visit in the sources"
    ).add_argument
    add("sources", metavar="SOURCE", nargs="+", help=f"a photo, {_SOURCE}")
    add("--json", action="store_true", help="print the visit message, plus its source")
    add(
        "--annotate",
        type=Path,
        metavar="OUT.mp4",
        help="write a video with masks, tracks and names",
    )
    add("--device", metavar="NAME", help=_CAMERA)
    _add_matcher(add)

    add = command(
        "analyse", "analyse", "measure the legs of someone seen side-on", "analyze"
    ).add_argument
    add("source", metavar="SOURCE", help=f"a photo of someone standing, {_SOURCE}")
    add("--csv", type=Path, metavar="FILE", help="write the measures there")
    add("--joints", type=Path, metavar="FILE", help="write the joints' paths there, as CSV")
    add("--plot", type=Path, metavar="FILE.png", help="draw the joints' paths and angles")
    add("--seconds", type=float, default=20, help=_WATCH)

    add = command("calibrate", "calibrate", "find the camera's pose from one walker").add_argument
    add("sources", metavar="SOURCE", nargs="+", help=_SOURCE)
    add("--height", type=float, required=True, metavar="METRES", help="the walker's, with shoes")
    add(
        "--fov", type=float, metavar="DEGREES", help="the field of view from side to side, if known"
    )
    add("--seconds", type=float, default=20, help=_WATCH)
    add("--device", metavar="NAME", help=_CAMERA)

    action = group("traits", "labels that people gave about themselves")
    action("train", "learn and test them")("labels", type=Path, metavar="LABELS.csv")
    action("drop", "erase one, with its answers")("label", metavar="LABEL")
    group("models", "face models")("fetch", "download YuNet and SFace")

    add = command("run", "run", "watch a source and publish its visits").add_argument
    add("--source", help=_SOURCE)
    add(
        "--broker",
        metavar="URL",
        help="HOST for TLS, or mqtt://HOST; without one, visits are printed",
    )
    add(
        "--device",
        metavar="ID",
        help="this door's name in topics (default: the host name), or one of several cameras",
    )
    add("--loop", action="store_true", help="play a file for ever, at its own pace")
    _add_matcher(add)

    add = command("setup", "setup", "open the page for aiming, marking and enrolling").add_argument
    add("--source", help="if the service is not running; default: from config.toml")
    add("--device", metavar="NAME", help=_CAMERA)
    add("--host", default=LOOPBACK, help="the address to listen on; 0.0.0.0 lets a phone in")
    add("--port", type=int, default=PORT)
    add("--minutes", type=float, default=MINUTES, help=f"how long it stays (default: {MINUTES})")

    add = command("page", "page", "turn on the owner's page, and set its password").add_argument
    add("--host", default=LOOPBACK, help="the address to listen on; 0.0.0.0 lets a phone in")
    add("--port", type=int, default=OWNERS_PORT)
    add("--cert", type=Path, metavar="FILE", help="your own certificate, as PEM")
    add("--key", type=Path, metavar="FILE", help="its key, if that is in another file")
    add("--off", action="store_true", help="turn the page off")

    add = command("doctor", "doctor", "check this board, its camera and its broker").add_argument
    add("--source", help="default: from config.toml")
    add("--broker", metavar="URL", help="default: from config.toml")
    add("--device", metavar="ID", help="default: from config.toml")
    add("--json", action="store_true", help="one JSON object a check")

    add = command("bench", "bench", "time each stage on this board").add_argument
    add("source", metavar="SOURCE", nargs="?", help="default: two rendered walkers")
    add("--json", action="store_true")
    add("--save", action="store_true", help="use the fastest runtime from now on")

    add = command("train", "training", "train a network; run it again to resume").add_argument
    add("recipe", type=Path, metavar="RECIPE.toml")
    add("folder", type=Path, metavar="FOLDER", help="keeps the examples and the checkpoint")
    add("--data", type=Path, metavar="DIR", help="the folder that holds casia-b/")
    add("--clips", type=Path, metavar="DIR", help="your own clips, in one folder a person")

    add = command("export", "training", "write a trained network as int8 ONNX").add_argument
    add("folder", type=Path, metavar="FOLDER", help="as given to train")
    add("model", type=Path, metavar="OUT.onnx")

    add = command("evaluate", "evaluate", "measure accuracy").add_argument
    add(
        "protocols",
        metavar="PROTOCOL",
        nargs="*",
        help="see docs/accuracy.md (default: all that the data allows)",
    )
    add("--data", type=Path, metavar="DIR", help="the folder of public data sets")
    add("--clips", type=Path, metavar="DIR", help="your own clips, in one folder a person")
    add(
        "--matchers",
        nargs="*",
        choices=GAIT_MATCHERS,
        metavar="NAME",
        help="compare these, or all, in one table",
    )
    add("--faces", type=Path, metavar="DIR", help="a folder of face models")
    add("--model", default="gait", help="a shipped model's name, or a file")
    add("--report", type=Path, metavar="DIR", help="write the figures there, with pictures")
    add = command("join", "fleet", "make this board trust a fleet").add_argument
    add(
        "bundle",
        type=Path,
        metavar="BUNDLE.json",
        help="the fleet's join.json, or this door's own bundle",
    )

    _add_fleet(commands.add_parser("fleet", help="run many doors", description="Run many doors."))
    return parser


def _add_matcher(add: Callable[..., object]) -> None:
    names = get_args(MatcherName)
    add("--matcher", choices=names, metavar="NAME", help=f"one of {', '.join(names)}")


def _add_person(action: Callable[[str, str], Callable[..., object]]) -> None:
    def about(name: str, summary: str) -> Callable[..., object]:
        add = action(name, summary)
        add("name", metavar="NAME")
        add("--json", action="store_true")
        return add

    about("add-photo", "add a photo of the face")("photo", type=Path, metavar="PHOTO")
    about("rename", "change the name")("new", metavar="NEW_NAME")
    about("merge", "move their walks, photos and visits to another")("into", metavar="INTO")
    add = about("consent", "change what they agree to, or until when")
    add("scopes", metavar="SCOPES", nargs="?", help=_CONSENT)
    add("--until", metavar="YYYY-MM-DD", help="erase them after this day; or never")
    about("groups", "put them in exactly these groups")("groups", metavar="GROUP", nargs="*")
    about("export", "write all that is held about them")("file", type=Path, metavar="FILE.zip")
    add = about("walking", "list their pace, cadence and symmetry by week")
    add("--csv", type=Path, metavar="FILE", help="write the weeks there too")


def _add_fleet(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def command(name: str, summary: str, *needs: str) -> Callable[..., object]:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(handler=("fleet", name.replace("-", "_")))
        added.add_argument("folder", type=Path, metavar="DIR", help="the fleet's folder")
        if "door" in needs:
            added.add_argument("door", type=_door, metavar="DOOR")
        if "broker" in needs:
            added.add_argument("--broker", metavar="URL", help="default: from DIR/config.toml")
        if "keys" in needs:
            added.add_argument(
                "--keys", type=Path, metavar="FILE", help="offline-keys.json, if moved"
            )
        return added.add_argument

    command("init", "make a fleet's keys")
    add = command("add-door", "make a bundle with a door's key, login and settings", "door")
    add("--config", type=Path, metavar="FILE", help="that door's own settings")
    add("--setup", metavar="HOST", help="open the installer's page there at first boot")
    command("replace", "make a bundle for a door's new board, and shut out the old one", "door")
    command("revoke", "shut out a stolen board", "door")

    add = command("release", "sign new settings, a model or a program", "keys")
    add("--config", type=Path, metavar="FILE")
    add("--model", type=Path, metavar="FILE")
    add("--wheel", type=Path, metavar="FILE", nargs="+", action="extend", default=[])
    add(
        "--first",
        metavar="DOOR",
        nargs="+",
        default=[],
        help="the others wait until it runs at these",
    )
    command("rotate", "replace the release keys, and renew their metadata", "keys")
    command("serve", "serve releases and the roster", "broker")
    command("status", "list the doors, their releases and their health", "broker")

    add = command("command", "send a door a signed command", "door", "broker")
    add(
        "action",
        metavar="ACTION",
        help="status, restart, setup [HOST [PORT]], forget NAME, or set KEY VALUE",
    )
    add("words", metavar="WORD", nargs="*")
    add("--camera", metavar="NAME", help="for setup, one of the door's several cameras")
    add = command("enrol", "enrol someone who walks to a door now", "door", "broker")
    add("name", metavar="NAME")
    add("--consent", required=True, metavar="SCOPES", help=_CONSENT)
    add("--seconds", type=float, default=60, help="how long to watch (default: 60)")
    add("--camera", metavar="NAME", help="one of the door's several cameras")

    command("backup", "write the whole fleet to one file")("file", type=Path, metavar="FILE")
    command("restore", "make a new folder from a back-up")("file", type=Path, metavar="FILE")


def _moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text.replace("Z", "+00:00")).astimezone()
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError("give YYYY-MM-DD, or YYYY-MM-DDTHH:MM") from None


def _count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise argparse.ArgumentTypeError("give a whole number, 0 or more")
    return int(text)


def _door(name: str) -> str:
    if not re.fullmatch(DEVICE_NAME, name):
        raise argparse.ArgumentTypeError(DEVICE_RULE)
    return name
