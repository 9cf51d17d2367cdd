"""One HTML file that needs nothing else: tables, and plots as embedded SVG."""

import base64
import io
import math
from collections.abc import Mapping

import jinja2
from matplotlib import colormaps
from matplotlib.figure import Figure

from app.evaluation.baselines import RULES
from app.evaluation.compare import Figures
from app.evaluation.results import Results
from app.evaluation.tables import summary, tables

BLUE, ORANGE = "#1f5fbf", "#d9731a"
EMPHASIS = {"default": BLUE, "paper": "#111111"}
HISTOGRAM_COLUMNS = 3


def render_report(results: Results, name: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("app.evaluation", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    plots = []
    if any(figures.det for figures in results.methods.values()):
        note = "Misses against false alarms, averaged over the trials. Lower is better."
        plots.append(("DET curves", note, _embedded(_det_curves(results.methods))))
    if results.methods:
        note = "Each query's best score in the first trial. The dashed line is 1% FPIR."
        plots.append(("Score distributions", note, _embedded(_histograms(results.methods))))
    return environment.get_template("report.html").render(
        name=name, summary=summary(results), tables=tables(results), plots=plots, results=results
    )


def _embedded(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def _literal(text: str) -> str:
    """Matplotlib reads what stands between dollar signs as a formula."""
    return text.replace("$", r"\$")


def _det_curves(methods: Mapping[str, Figures]) -> Figure:
    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.subplots()
    ticks: list[float] = []
    for index, (name, figures) in enumerate(methods.items()):
        ticks = [100 * fpir for fpir, _ in figures.det]
        axes.plot(
            ticks,
            [100 * fnir for _, fnir in figures.det],
            label=_literal(name),
            color=EMPHASIS.get(name, colormaps["tab10"](index % 10)),
            linewidth=2.6 if name in EMPHASIS else 1.2,
            linestyle=":"
            if name.startswith("only-")
            else "-"
            if name in RULES | EMPHASIS
            else "--",
        )
    axes.set(xscale="log", xlabel="FPIR (%)", ylabel="FNIR (%)", ylim=(0, 100))
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def _histograms(methods: Mapping[str, Figures]) -> Figure:
    rows = math.ceil(len(methods) / HISTOGRAM_COLUMNS)
    figure = Figure(figsize=(9, 0.4 + 1.7 * rows), layout="constrained")
    for index, (name, figures) in enumerate(methods.items(), start=1):
        axes, scores = figure.add_subplot(rows, HISTOGRAM_COLUMNS, index), figures.scores
        axes.stairs(scores.strangers, scores.edges, fill=True, color=ORANGE, alpha=0.55)
        axes.stairs(scores.right, scores.edges, fill=True, color=BLUE, alpha=0.55)
        if math.isfinite(scores.threshold):
            axes.axvline(scores.threshold, color="black", linestyle="--", linewidth=1)
        axes.set_title(_literal(name), fontsize=10)
        axes.set_yticks([])
        axes.spines[["top", "left", "right"]].set_visible(False)
    labels = ["not enrolled", "the right person ranks first"]
    figure.legend(
        figure.axes[0].patches, labels, loc="outside upper center", ncols=2, frameon=False
    )
    return figure
