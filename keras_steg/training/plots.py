"""Accuracy against length or rate, a panel for each method and a line for each model."""

from pathlib import Path

import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from keras_steg.atomic import staged

_LABELS = {"seconds": "Window (s)", "rate": "Embedding rate"}


def plot(results: pd.DataFrame, across: str, title: str, path: Path) -> None:
    """`results` has the columns of `evaluate`, and `model`; `across` is `seconds` or `rate`."""
    methods, models = results["method"].unique(), list(results["model"].unique())
    figure = Figure((2.5 + 3.4 * len(methods), 3.6), layout="constrained")
    lines = {}
    for method, axes in zip(methods, figure.subplots(1, len(methods), sharey=True, squeeze=False)[0], strict=True):
        for model, rows in results[results["method"] == method].sort_values(across).groupby("model"):
            number = models.index(model)
            style = {"color": colormaps["tab10"](number % 10), "linestyle": "-" if number < 10 else "--"}
            (lines[model],) = axes.plot(rows[across], rows["accuracy"], marker=".", **style)
        axes.set(title=method, xlabel=_LABELS[across])
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Accuracy (%)")
    figure.suptitle(title)
    names = [model.replace("$", r"\$") for model in models]
    figure.legend([lines[model] for model in models], names, loc="outside right center", frameon=False)
    with staged(path) as draft:
        figure.savefig(draft, dpi=90)
