"""The command `person`."""

from __future__ import annotations

import logging
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from edgegait.cli.people import show_people
from edgegait.cli.words import print_json, print_table
from edgegait.errors import InputError
from edgegait.people.api import People
from edgegait.roster.names import check_until
from edgegait.storage.tables import write_table

_log = logging.getLogger(__name__)


@contextmanager
def _changing(options: Namespace, name: str) -> Iterator[People]:
    """Afterwards, show the person as they now are."""
    with People.open(options.data_dir) as people:
        yield people
        show_people(people, [people[name]], as_json=options.json)


def add_photo(options: Namespace) -> None:
    with _changing(options, options.name) as people:
        for warning in people.add_photo(options.name, options.photo):
            _log.warning("warning: %s", warning)


def rename(options: Namespace) -> None:
    with _changing(options, options.new) as people:
        people.rename(options.name, options.new)


def merge(options: Namespace) -> None:
    with _changing(options, options.into) as people:
        people.merge(options.name, options.into)


def consent(options: Namespace) -> None:
    if not (options.scopes or options.until):
        raise InputError("give the scopes, --until, or both")
    try:
        until = None if options.until in (None, "never") else date.fromisoformat(options.until)
    except ValueError as error:
        raise InputError("--until takes YYYY-MM-DD, or never") from error
    check_until(until)
    with _changing(options, options.name) as people:
        if options.scopes:
            people.set_consent(options.name, [options.scopes])
        if options.until:
            people.set_until(options.name, until)


def groups(options: Namespace) -> None:
    with _changing(options, options.name) as people:
        people.set_groups(options.name, options.groups)


def export(options: Namespace) -> None:
    with People.open(options.data_dir) as people:
        people.export(options.name, options.file)
    if options.json:
        return print_json({"file": str(options.file)})
    return print(f"Wrote {options.file}.")


def walking(options: Namespace) -> None:
    with People.open(options.data_dir) as people:
        found = people.walking(options.name)
    if options.csv:
        write_table(options.csv, found.table())
    if options.json:
        return print_json(found)
    print_table([["-" if cell is None else cell for cell in row[1:]] for row in found.table()])
    changes = [f"{measure} {share:+.0%}" for measure, share in found.changes.items()]
    return print(f"Lasting change: {', '.join(changes) or 'none seen'}.")
