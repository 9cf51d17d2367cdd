"""`dprime bench`: how this machine copes with a large gallery, as ratios from one run."""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from app.cli.display import AsJson, note, say, show_json, show_table

DIMS = {"face": 512, "body": 384, "gait": 128}
Figures = dict[str, float]


class Part(StrEnum):
    service = "service"
    agreement = "agreement"
    ingest = "ingest"


def bench(
    exemplars: Annotated[int, typer.Option(min=1000, help="The gallery's size.")] = 100_000,
    tenfold: Annotated[
        bool, typer.Option(help="Also try ten times that. A million takes 6 GB of memory and disk.")
    ] = False,
    only: Annotated[list[Part] | None, typer.Option(help="Run just these parts.")] = None,
    pack: Annotated[
        list[Path] | None, typer.Option(help="Measure agreement on these embedding packs.")
    ] = None,
    pool: Annotated[Path | None, typer.Option(help="Time this pool file's models.")] = None,
    crops: Annotated[Path | None, typer.Option(help="Time ingest on these person crops.")] = None,
    as_json: AsJson = False,
) -> None:
    """Time searches, admissions and ingest on throwaway galleries of made-up people."""
    from app.bench import agreement, ingest, service
    from app.bench.population import Population
    from app.evaluation.pack import load_pack
    from app.settings import load_settings

    parts, settings = only or list(Part), load_settings(pool=pool)
    packs = {path.stem: load_pack(path) for path in pack or []}
    population = Population.invented(DIMS)
    report: dict[str, Any] = {}
    if Part.ingest in parts:
        note("Timing ingest…", style="")
        report["crops_per_second"] = ingest.measure(settings.ingest, crops)
    if Part.service in parts:
        sizes: dict[int, Figures] = {}
        for size in [exemplars // 10, exemplars, *([exemplars * 10] if tenfold else [])]:
            note(f"Serving {size:,} exemplars…", style="")
            with TemporaryDirectory(prefix="dprime-bench-") as folder:
                sizes[size] = service.measure(population, size, Path(folder), size == exemplars)
        report |= {"sizes": sizes, "ratios": dict(_ratios(sizes, exemplars))}
    if Part.agreement in parts:
        note("Comparing the shortlist with exhaustive scoring…", style="")
        report["agreement"] = {
            name: agreement.on_pack(each, exemplars, settings.method)
            for name, each in packs.items()
        } or {"made-up people": agreement.on_invented(population, exemplars, settings.method)}
    if as_json:
        show_json(report)
    else:
        _show(report)


def _ratios(sizes: dict[int, Figures], exemplars: int) -> Iterator[tuple[str, float]]:
    small, usual, largest = sizes[exemplars // 10], sizes[exemplars], sizes[max(sizes)]
    yield "identify / flat searches", usual["median"] / usual["flat_searches"]
    yield "admission / admission in a tenth of the gallery", usual["admission"] / small["admission"]
    yield "busy p99 / idle p99", usual["busy_p99"] / usual["idle_p99"]
    yield (
        "peak memory / raw vectors, largest gallery",
        largest["peak_memory"] / largest["raw_bytes"],
    )
    if largest is not usual:
        yield "identify in ten times the gallery / identify", largest["median"] / usual["median"]


def _show(report: dict[str, Any]) -> None:
    if "sizes" in report:
        times = ("median", "idle_p99", "busy_p99", "admission")
        header = ("Exemplars", "Median", "Idle p99", "Busy p99", "Admission", "Rebuild", "Restart")
        rows = [
            (
                f"{size:,}",
                *(f"{1000 * figures[name]:.1f} ms" for name in times),
                *(f"{figures[name]:.0f} s" for name in ("rebuild", "restart")),
                f"{figures['peak_memory'] / 1e9:.2f} GB",
            )
            for size, figures in report["sizes"].items()
        ]
        show_table((*header, "Memory"), rows)
        say("")
        show_table(("Ratio", ""), [(name, f"{r:.2f}") for name, r in report["ratios"].items()])
        say("")
    if "agreement" in report:
        show_table(
            ("Gallery", "Queries", "Accepted", "Same decision as exhaustive"),
            [
                (name, f["queries"], f["accepted"], f"{f['agreement']:.2%}")
                for name, f in report["agreement"].items()
            ],
        )
        say("")
    if "crops_per_second" in report:
        rates = report["crops_per_second"].items()
        show_table(("Ingest stage", "Crops a second"), [(s, f"{rate:.0f}") for s, rate in rates])
