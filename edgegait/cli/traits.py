"""The commands `traits train` and `traits drop`."""

from __future__ import annotations

from argparse import Namespace
from contextlib import closing
from pathlib import Path

import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.config import data_folder
from edgegait.errors import InputError
from edgegait.roster.names import folded
from edgegait.roster.store import Roster
from edgegait.storage.tables import read_table
from edgegait.traits.custom import SIGNIFICANCE, Memory
from edgegait.traits.scoped import enrolled_style

_MOST_QUESTIONS, _MOST_PEOPLE, _LONGEST_TEXT = 16, 1000, 40


def train(options: Namespace) -> int:
    """Fails if no label was installed."""
    headings, rows = read_table(options.labels)
    questions = [heading for heading in headings if heading != "name"]
    if (
        "name" not in headings
        or not 0 < len(questions) <= _MOST_QUESTIONS
        or len(rows) > _MOST_PEOPLE
    ):
        raise InputError(
            f"{options.labels}: it needs a column `name`, 1 to {_MOST_QUESTIONS} columns of labels,"
            f" and at most {_MOST_PEOPLE} rows"
        )
    table = [dict(zip(headings, row, strict=True)) for row in rows]
    with closing(Roster(data_folder(options.data_dir))) as roster:
        styles = _styles(options.labels, [row["name"] for row in table], roster)
        installed = 0
        for question in questions:
            answers = {row["name"]: row[question].casefold() for row in table if row[question]}
            try:
                outcome = _trial(question, answers, styles, SIGNIFICANCE / len(questions))
            except InputError as error:
                print(f"{question}: not installed: {error}")
            else:
                roster.set_answers(question, answers)
                print(f"{question}: installed: {outcome}")
                installed += 1
    return 0 if installed else 1


def drop(options: Namespace) -> None:
    with closing(Roster(data_folder(options.data_dir))) as roster:
        question = " ".join(options.label.split()).casefold()
        if question not in {asked for asked, *_ in roster.answers()}:
            raise InputError(f"no label called {question} is installed")
        roster.set_answers(question, {})
    print(f"Erased {question}.")


def _styles(path: Path, names: list[str], roster: Roster) -> dict[str, Floats]:
    if not all(names) or len(set(map(folded, names))) < len(names):
        raise InputError(f"{path}: each row needs a name of its own")
    if refusing := next((name for name in names if "custom" not in roster.scopes(name)), None):
        raise InputError(f"{path}: {refusing} is not enrolled with --consent identity,custom")
    styles = {name: style for name in names if (style := enrolled_style(roster, name)) is not None}
    if walkless := next((name for name in names if name not in styles), None):
        raise InputError(f"{path}: {walkless} has no enrolled walk")
    return styles


def _trial(
    question: str, answers: dict[str, str], styles: dict[str, Floats], significance: float
) -> str:
    if any(
        len(text) > _LONGEST_TEXT or not text.isprintable()
        for text in [question, *answers.values()]
    ):
        raise InputError(f"a heading or answer must be at most {_LONGEST_TEXT} visible characters")
    trial = Memory(np.array([styles[name] for name in answers]), list(answers.values())).trial()
    outcome = (
        f"{trial.accuracy:.0%} right on people left out, against {trial.shuffled:.0%} with"
        f" shuffled answers (p = {trial.p:.4f})"
    )
    if trial.p > significance:
        raise InputError(f"no better than chance: {outcome}")
    return outcome
