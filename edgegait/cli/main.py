"""The `edgegait` command. Each subcommand's module is imported only when it runs."""

from __future__ import annotations

import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from edgegait.cli.arguments import parser_of_commands
from edgegait.errors import EdgegaitError, InputError

_MOST_PIXELS = 8192 * 8192
_MAY_MAKE_A_FOLDER = {"calibrate", "demo", "enrol", "fetch", "join", "run", "setup"}
_EXTRAS = {
    "amqtt": "demo",
    "cheroot": "setup",
    "flask": "setup",
    "pi_heif": "heic",
    "matplotlib": "lab",
    "motmetrics": "lab",
    **dict.fromkeys(
        ["PyEMD", "c3d", "dtaidistance", "hmmlearn", "pywt", "scipy", "sklearn"], "papers"
    ),
    "torch": "train",
    "onnx": "train",
}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    options = parser_of_commands().parse_args(arguments)
    options.data_dir, options.arguments = getattr(options, "data_dir", None), arguments
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack a name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="edgegait: %(message)s")
    # Frames are too small to share between threads, and idle pools cost a board power.
    for pool in "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM":
        os.environ.setdefault(pool, "1")
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(_MOST_PIXELS))
    module, function = options.handler
    try:
        if options.data_dir and function not in _MAY_MAKE_A_FOLDER:
            _check_folder(options.data_dir)
        return getattr(import_module(f"edgegait.cli.{module}"), function)(options) or 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get(str(error.name).partition(".")[0])):
            raise
        return _fail(f"this needs {error.name}: install edgegait with the extra [{extra}]")
    except EdgegaitError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _check_folder(named: str) -> None:
    if not os.path.isdir(os.path.expanduser(named)):
        raise InputError(f"{named}: there is no such data folder")


def _fail(message: str) -> int:
    print("edgegait:", *message.splitlines(), file=sys.stderr)
    return 1
