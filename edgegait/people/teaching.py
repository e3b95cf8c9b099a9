"""The owner says who a visit was, and the door learns from it."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta, Struct

from edgegait.config import Settings
from edgegait.errors import InputError
from edgegait.history.records import PastVisit
from edgegait.history.review import Evidence
from edgegait.history.store import History
from edgegait.roster.editing import EditableRoster

_ALIKE = 2.0  # a log ratio
_MOST_COMPARED, _MOST_OFFERED = 200, 8
_NOT_KEPT = "nothing is kept of that visit to learn from; `review_hours` says for how long it is"


class Answer(Struct, forbid_unknown_fields=True):
    """Who a visit was. `wrong` only takes the name away, and `undo` takes an answer back."""

    visit: Annotated[str, Meta(max_length=64)]
    answer: Literal["person", "stranger", "wrong", "undo"] = "person"
    person: str | None = None


@dataclass(frozen=True)
class Lesson:
    visit: PastVisit
    learnt: list[str]  # "walk", "face", both or neither

    def __str__(self) -> str:
        visit = self.visit
        if not visit.taught:
            return "The answer is taken back."
        if not visit.person:
            return "Marked as a stranger." if visit.status == "stranger" else "The name is removed."
        if not self.learnt:
            return f"Marked as {visit.person}. It showed no clear walk or face to learn from."
        return f"Marked as {visit.person}, and learnt from the {' and '.join(self.learnt)}."


def teach(roster: EditableRoster, history: History, settings: Settings, answer: Answer) -> Lesson:
    """A new answer takes the place of an earlier one, and of all that was learnt from it."""
    id_ = history.visit(answer.visit).id
    evidence, name = history.review.of(id_), answer.person if answer.answer == "person" else None
    if answer.answer == "person":
        _check_consent(roster, name or "")
    if not evidence and answer.answer in ("person", "stranger"):
        raise InputError(_NOT_KEPT)
    evidence, learnt = evidence or Evidence(), []
    with roster.database.transaction():
        roster.unteach(id_, None if answer.answer == "undo" else evidence.walk)
        if name:
            days = settings.learn_clothes_days or Settings().learn_clothes_days
            roster.teach(id_, name, evidence.walk, evidence.photo, days)
            learnt = ["walk"] * bool(evidence.walk) + ["face"] * bool(evidence.photo)
    relabel(roster, history, id_, answer)
    return Lesson(history.visit(id_), learnt)


def relabel(roster: EditableRoster, history: History, visit: str, answer: Answer) -> None:
    """Put the answer in the history, without learning from it."""
    if answer.answer == "undo":
        history.take_back(visit)
    elif answer.answer == "person":
        history.answer(visit, "known", _check_consent(roster, answer.person or ""))
    else:
        history.answer(visit, "stranger" if answer.answer == "stranger" else "undetermined", None)


def similar_visits(
    roster: EditableRoster, history: History, settings: Settings, visit: str
) -> list[PastVisit]:
    """The unanswered visits whose walks are like this one's, most alike first."""
    evidence = history.review.of(visit)
    if not (evidence and evidence.gait_model and evidence.embedding):
        return []
    kept = history.review.unanswered_embeddings(evidence.gait_model, _MOST_COMPARED)
    if not (others := [(id_, packed) for id_, packed in kept if id_ != visit]):
        return []
    # These load the networks, which listing and erasing people should not wait for.
    import numpy as np

    from edgegait.gait.embedding import EMBEDDING, PACKED
    from edgegait.matchers import open_recogniser
    from edgegait.recognition.walks import NetworkMatcher, embeddings_key

    own = history.visit(visit)
    with closing(open_recogniser(roster.folder, settings.camera(own.device))) as recogniser:
        gait = recogniser.gait
        if not isinstance(gait, NetworkMatcher):
            return []
        # The visit stands in as a person, and the rest of the roster shows what is usual here.
        rest = [
            (name, packed) for _, name, packed in gait.stored() if packed and name != own.person
        ]
        comparer = gait.comparer([("", evidence.embedding), *rest])
        if not comparer or embeddings_key(recogniser.model) != evidence.gait_model:
            return []
        ratios = {}
        for id_, packed in others:
            walk = np.frombuffer(packed, PACKED).astype(EMBEDDING).reshape(())
            found = gait.cue(walk, comparer).log_ratios
            if found[0] >= max(_ALIKE, found.max()):
                ratios[id_] = float(found[0])
    return [history.visit(id_) for id_ in sorted(ratios, key=lambda i: -ratios[i])[:_MOST_OFFERED]]


def _check_consent(roster: EditableRoster, name: str) -> str:
    """Returns the person's uid."""
    if not ((uid := roster.uid(name)) and roster.scopes(name)):
        raise InputError(f"{name} has no consent on record; enrol them first")
    return uid
