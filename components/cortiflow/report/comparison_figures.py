"""Models against each other, subjects against each other, and the semantic atlas."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from cortiflow.report.drawing import RGB, Drawn, Panel, grid, legend, map_grid, palette, short
from cortiflow.report.scene import Scene, upper_limit
from cortiflow.report.screens import group_screen

_MODELS = "Comparisons of models"
_SUBJECTS = "Variability between subjects"
_ATLAS = "Semantic atlas"
_LOADINGS_AT_EACH_END = 12
_MOST_SCATTERED = 6


def comparison_figures(scene: Scene) -> Iterator[Drawn]:
    if (gains := scene.frame("comparisons")) is not None:
        yield _differences(scene, list(dict.fromkeys(zip(gains.model, gains.versus, strict=True))))
        yield _gains(gains[gains.top_percent == 5])
    if "best_models" in scene.run.table_names and all(screen.view for screen in scene.screens.values()):
        yield _best_models(scene)
    if "variance_partition" in scene.run.table_names:
        yield _partition(scene)
    if (group := scene.frame("group_scores")) is not None:
        yield from _variability(scene, group)
    if (loadings := scene.frame("atlas_loadings")) is not None:
        yield from _atlas(scene, loadings)


def _panels(scene: Scene, title: str, maps: dict[str, Any]) -> list[Panel]:
    """From each subject's values and flags: their mean on the cortex, or else the first subject's alone."""
    subjects = scene.subjects if scene.on_cortex else scene.subjects[:1]
    values, flags = np.nanmean([scene.screens[subject].values(maps[subject]) for subject in subjects], axis=0)
    return [
        Panel(
            title if scene.on_cortex else f"{subjects[0]}: {title}",
            scene.screens[subjects[0]].view,
            values,
            np.minimum(1, 2 * flags),
        )
    ]


def _differences(scene: Scene, pairs: list[tuple[str, str]]) -> Drawn:
    panels = []
    for first, second in pairs:
        tables = {s: scene.frame("differences", subject=s, model=first, versus=second) for s in scene.subjects}
        panels += _panels(scene, f"{first} − {second}", {s: [t.difference, t.q < scene.fdr] for s, t in tables.items()})
    limit = upper_limit([panel.values for panel in panels])
    caption = (
        f"Differences in test r. They fade where fewer than half of the subjects' paired tests reach q < {scene.fdr:g}."
    )
    return Drawn("differences", _MODELS, caption, map_grid(panels, "difference in r", (-limit, limit)))


def _gains(gains: Any) -> Drawn:
    gains = gains.assign(pair=gains.model.map(short) + " − " + gains.versus.map(short))
    gains = gains.assign(difference=gains.median_r - gains.median_r_versus)
    pairs = list(dict.fromkeys(gains.pair))
    sides = list(dict.fromkeys(gains.hemisphere))
    figure, (ax,) = grid(1, 1, 1.2 + 0.45 * len(pairs))
    for number, (side, colour) in enumerate(zip(sides, palette(len(sides)), strict=True)):
        own = gains[gains.hemisphere == side]
        shift = 0.26 * (number - (len(sides) - 1) / 2)
        means = own.groupby("pair").difference.mean().reindex(pairs)
        ax.barh(np.arange(len(pairs)) + shift, means, 0.24, color=colour)
        ax.plot(own.difference, own.pair.map(pairs.index) + shift, ".", color="black", markersize=3)
    ax.axvline(0, color="0.4", linewidth=0.6)
    ax.set_yticks(range(len(pairs)), pairs)
    ax.set(xlabel="difference in median r", ylim=(len(pairs) - 0.4, -0.6))
    legend(figure, [{"L": "left", "R": "right"}.get(side, "whole brain") for side in sides], palette(len(sides)))
    caption = (
        "Differences in test r among the 5% of targets that the two models fit best in training. A dot is a subject, "
        "and a bar their mean."
    )
    return Drawn("gains", _MODELS, caption, figure)


def _best_models(scene: Scene) -> Drawn:
    models = scene.run.models
    panels = []
    colours = np.vstack([np.full(3, np.nan), palette(len(models))[:, :3]])
    for subject, screen in scene.screens.items():
        best = scene.frame("best_models", subject=subject)
        codes = best.model.map({name: number for number, name in enumerate(models, 1)}).where(best.q < scene.fdr, 0)
        panels.append(Panel(subject, screen.view, colours[screen.codes(codes.to_numpy(int))]))
    legend(figure := map_grid(panels), models, colours[1:])
    return Drawn(
        "best-models", _MODELS, f"The model that is best in training, where its test reaches q < {scene.fdr:g}.", figure
    )


def _partition(scene: Scene) -> Drawn:
    parts: dict[str, dict[str, Any]] = {}
    for subject in scene.subjects:
        for model, table in scene.frame("variance_partition", subject=subject).groupby("model", sort=False):
            significant = scene.run.map(subject, model, "q") < scene.fdr
            features = list(table.groupby("feature", sort=False))
            for feature, own in features:
                parts.setdefault(f"{model}: unique to {feature}", {})[subject] = [own.unique_r2, significant]
            shared = own.joint_r2.to_numpy() - sum(other.unique_r2.to_numpy() for _, other in features)
            parts.setdefault(f"{model}: shared", {})[subject] = [shared, significant]
    panels = [panel for title, maps in parts.items() for panel in _panels(scene, title, maps)]
    figure = map_grid(panels, "R²", (0, upper_limit([panel.values for panel in panels])), scene.options.colours)
    return Drawn(
        "partition", _MODELS, "Test R² that a joint model loses without a feature space, and the rest.", figure
    )


def _variability(scene: Scene, group: Any) -> Iterator[Drawn]:
    tables = dict(list(group.groupby("model", sort=False)))
    screen = group_screen(next(iter(tables.values())))
    panels = [Panel(model, screen.view, screen.values(table.variance_z)) for model, table in tables.items()]
    figure = map_grid(
        panels, "variance of Fisher z", (0, upper_limit([p.values for p in panels])), scene.options.colours
    )
    caption = "Variance of accuracy over subjects. It includes differences in their noise; see variance_normalised."
    yield Drawn("variability", _SUBJECTS, caption, figure)
    compared = scene.frame("comparisons")
    pairs = (
        list(dict.fromkeys(zip(compared.model, compared.versus, strict=True)))
        if compared is not None
        else combinations(tables, 2)
    )
    if pairs := list(pairs)[:_MOST_SCATTERED]:
        figure, axes = grid(len(pairs), 3, 3.2)
        for ax, (first, second) in zip(axes, pairs, strict=True):
            x, y = (tables[model].variance_z.reset_index(drop=True) for model in (first, second))
            ax.plot(screen.values(x), screen.values(y), ".", markersize=1.5, alpha=0.3)
            ax.axline((0, 0), slope=1, color="0.5", linewidth=0.6)
            ax.set(
                title=f"r = {x.corr(y):.2f}", xlabel=short(first), ylabel=short(second), box_aspect=1, rasterized=True
            )
        yield Drawn("variability-pairs", _SUBJECTS, "Those variances of one model against another's.", figure)


def _atlas(scene: Scene, loadings: Any) -> Iterator[Drawn]:
    figure, axes = grid(3, 3, 1 + 0.17 * min(2 * _LOADINGS_AT_EACH_END, len(loadings) // 3))
    shares = scene.frame("atlas_axes").explained_variance
    for ax, (number, own), share, colour in zip(axes, loadings.groupby("axis"), shares, RGB, strict=True):
        ordered = own.sort_values("loading")
        ends = ordered[np.minimum(np.arange(len(own)), np.arange(len(own))[::-1]) < _LOADINGS_AT_EACH_END]
        ax.barh(range(len(ends)), ends.loading, color=f"tab:{colour}")
        ax.set_yticks(range(len(ends)), list(map(short, ends.category)))
        ax.set(title=f"axis {number}: {share:.0%} of the variance", xlabel="loading")
    yield Drawn(
        "atlas-loadings", _ATLAS, "The pooled model's three axes, each in the colour that stands for it below.", figure
    )
    group = scene.frame("atlas_group_map")
    own = scene.frame("atlas_maps")
    if (screen := group_screen(group)).view:
        length = np.linalg.norm(screen.values(group[["axis_1", "axis_2", "axis_3"]].T), axis=0)
        panels = [
            Panel(
                "all subjects",
                screen.view,
                screen.values(group[RGB].T).T,
                np.minimum(1, 2 * length / upper_limit([length])),
            )
        ]
        panels += [
            Panel(s, shown.view, shown.values(own[own.subject == s][RGB].T).T) for s, shown in scene.screens.items()
        ]
        caption = (
            "Weights on the axes as red, green and blue. The group fades with its weights; subjects show "
            "significant targets."
        )
        yield Drawn("atlas-maps", _ATLAS, caption, map_grid(panels))
