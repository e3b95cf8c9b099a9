"""The `edgegait` command. Each subcommand's module is imported only when it runs."""

from __future__ import annotations

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from datetime import date
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from edgegait import __version__
from edgegait.errors import EdgegaitError

_SOURCE = "a video file, a folder of frames, a camera such as /dev/video0, or a URL"
_EXTRAS = {
    "amqtt": "demo",
    "matplotlib": "lab",
    "motmetrics": "lab",
    "sklearn": "lab",
    "torch": "train",
    "onnx": "train",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def _parser() -> argparse.ArgumentParser:
    common = _Parser(add_help=False)
    common.add_argument(
        "--data-dir",
        metavar="DIR",
        default=argparse.SUPPRESS,
        help="the folder of settings and roster (default: $EDGEGAIT_DATA_DIR, or the platform's)",
    )
    parser = _Parser(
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

    add = command("demo", "demo", "show the whole job on rendered walkers").add_argument
    add(
        "--video",
        type=Path,
        default=Path("edgegait-demo.mp4"),
        help="where to leave the annotated video",
    )

    add = command("enrol", "roster", "add walks to a person", "enroll").add_argument
    add("name", metavar="NAME")
    add("sources", metavar="SOURCE", nargs="+", help=_SOURCE)
    add(
        "--consent",
        required=True,
        metavar="SCOPES",
        help="what they agreed to: identity[,health,appearance,custom]",
    )
    add("--until", type=date.fromisoformat, metavar="YYYY-MM-DD", help="erase them after this day")
    add("--replace", action="store_true", help="discard their earlier walks and consent")
    add("--seconds", type=float, default=20, help="how long to watch a camera (default: 20)")

    add = command("people", "roster", "list the enrolled people").add_argument
    add("--walks", action="store_true", help="list each walk too")
    add("--json", action="store_true", help="one JSON object a person")

    add = command("forget", "roster", "erase a person").add_argument
    add("name", metavar="NAME")
    add("--walk", type=int, metavar="NUMBER", help="erase only this walk")

    add = command("identify", "watch", "print one line for each visit in the sources").add_argument
    add("sources", metavar="SOURCE", nargs="+", help=_SOURCE)
    add("--json", action="store_true", help="print the visit message, plus its source")
    add(
        "--annotate",
        type=Path,
        metavar="OUT.mp4",
        help="write a video with masks, tracks and names",
    )
    add("--matcher", choices=["network"], default="network")

    add = command("run", "watch", "watch a source and publish its visits").add_argument
    add("--source", help=_SOURCE)
    add(
        "--broker",
        metavar="URL",
        help="HOST for TLS, or mqtt://HOST; without one, visits are printed",
    )
    add("--device", metavar="ID", help="this door's name in topics (default: the host name)")
    add("--loop", action="store_true", help="play a file for ever, at its own pace")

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
    add("--model", default="gait", help="a shipped model's name, or a file")
    add("--report", type=Path, metavar="DIR", help="write the figures there, with pictures")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    options.data_dir = getattr(options, "data_dir", None)
    logging.basicConfig(format="edgegait: %(message)s")
    # Frames are too small to share between threads, and idle pools cost a board power.
    for pool in "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM":
        os.environ.setdefault(pool, "1")
    module, function = options.handler
    try:
        getattr(import_module(f"edgegait.cli.{module}"), function)(options)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(
            os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno()
        )  # or Python complains at exit
        return 141
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get(str(error.name).partition(".")[0])):
            raise
        return _fail(f"this needs {error.name}: install edgegait with the extra [{extra}]")
    except EdgegaitError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    return 0


def _fail(message: str) -> int:
    print("edgegait:", *message.splitlines(), file=sys.stderr)
    return 1
