"""Writes the figures as Markdown, with pictures."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Picture

from edgegait.gait.network import GaitModel
from edgegait.lab.evaluation.figures import Figure
from edgegait.lab.evaluation.masks import rank_1_by_view
from edgegait.lab.trials import Embedded, random_trials


def write_report(
    folder: Path, figures: dict[str, list[Figure]], sets: dict[str, Embedded], model: GaitModel
) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    lines = ["# edgegait evaluation", ""]
    for protocol, results in figures.items():
        lines += [f"## {protocol}", "", *(f"- {figure}" for figure in results), ""]
    for name, walks in sets.items():
        _picture(walks, model).savefig(folder / f"{name}.png")
        lines += [f"## Scores: {name}", "", f"![Curves, histograms and views]({name}.png)", ""]
    (report := folder / "report.md").write_text("\n".join(lines), "utf-8")
    return report


def _picture(walks: Embedded, model: GaitModel) -> Picture:
    conditions = np.unique(walks.condition[~walks.enrolled])
    has_views = len(np.unique(walks.view)) > 1
    picture = Picture((15, 9 if has_views else 4.5), layout="constrained")
    rows = picture.subplots(1 + has_views, 3, squeeze=False)
    cmc, open_set, histogram = rows[0]
    people = len(np.unique(walks.person[walks.enrolled]))
    closed, half = (
        random_trials(model, walks, people, 1),
        random_trials(model, walks, max(people // 2, 1), 10),
    )
    strangers = half.log_ratios[half.is_stranger].max(axis=1)
    shares = np.geomspace(0.001, 1, 60)
    histogram.hist(
        strangers, 60, range=(-8, 14), density=True, alpha=0.4, color="grey", label="strangers"
    )
    for condition in conditions:
        rows_ = (closed.condition == condition) & ~closed.is_stranger
        own = np.take_along_axis(closed.log_ratios[rows_], closed.truth[rows_, None], 1)
        places = np.arange(1, people + 1)
        cmc.plot(
            places,
            ((closed.log_ratios[rows_] >= own).sum(axis=1)[:, None] <= places).mean(axis=0),
            label=condition,
        )
        enrolled = (half.condition == condition) & ~half.is_stranger
        best = half.log_ratios[enrolled].max(axis=1)
        named = half.is_first[enrolled, None] & (best[:, None] > np.quantile(strangers, 1 - shares))
        open_set.semilogx(shares, named.mean(axis=0), label=condition)
        histogram.hist(best, 60, range=(-8, 14), density=True, histtype="step", label=condition)
    cmc.set(title="CMC, same view", xlabel="rank", ylabel="share of walks")
    open_set.set(
        title="Open set, half enrolled", xlabel="strangers let through", ylabel="named rightly"
    )
    histogram.set(title="Best log-likelihood ratio", yticks=[])
    for axes in rows[0]:
        axes.legend()
    for axes, condition in zip(rows[1] if has_views else [], conditions, strict=False):
        _view_table(axes, walks, condition)
    return picture


def _view_table(axes: Axes, walks: Embedded, condition: str) -> None:
    table, views = 100 * rank_1_by_view(walks, condition), np.unique(walks.view)
    axes.imshow(table, cmap="RdYlGn", vmin=40, vmax=100)
    for (row, column), value in np.ndenumerate(table):
        axes.text(column, row, f"{value:.0f}", ha="center", va="center", fontsize=8)
    axes.set_xticks(range(len(views)), views)
    axes.set_yticks(range(len(views)), views)
    axes.set(title=f"Rank-1 (%), {condition}", xlabel="gallery view", ylabel="probe view")
