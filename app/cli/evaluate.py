"""`dprime evaluate`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.text import Text

from app.cli.display import AsJson, err, note, say, show_table
from app.files import replacing
from models.errors import BadInput

if TYPE_CHECKING:
    from app.evaluation.results import Results

Tables = Annotated[
    Path | None, typer.Option(help="Go on to evaluate it, and write the papers' tables here.")
]


class Study(StrEnum):
    CALIBRATION = "calibration"
    PERMUTATION = "permutation"
    EXEMPLARS = "exemplars"
    ALPHA_TAU = "alpha-tau"
    SEPARABILITY = "separability"
    QUERY_FUSION = "query-fusion"
    COMBINATION = "combination"
    ENRICHMENT = "enrichment"
    BADGE = "badge"


def evaluate(
    pack: Annotated[Path, typer.Argument(help="An embedding pack, such as `dprime embed` writes.")],
    method: Annotated[
        list[str] | None, typer.Option(help="Only this method. Repeatable.", show_default="all")
    ] = None,
    supporting: Annotated[
        list[str] | None, typer.Option(help="A channel that cannot carry a match. Repeatable.")
    ] = None,
    max_age: Annotated[
        list[str] | None, typer.Option(help="CHANNEL=SECONDS, as in the pool. Repeatable.")
    ] = None,
    study: Annotated[list[Study] | None, typer.Option(help="Add a study. Repeatable.")] = None,
    studies: Annotated[
        bool, typer.Option("--studies", help="Add every study. This takes minutes.")
    ] = False,
    badge_channel: Annotated[str, typer.Option(help="What the badge study enrols.")] = "face",
    trials: Annotated[int, typer.Option(min=1, help="Seeded 80% galleries.")] = 10,
    target_fpir: Annotated[float, typer.Option(help="For the service's own threshold.")] = 0.01,
    as_json: AsJson = False,
    report: Annotated[Path | None, typer.Option(help="Also write an HTML report here.")] = None,
    face: Annotated[
        list[str] | None, typer.Option(help="A face channel, besides `face`. Repeatable.")
    ] = None,
    learn_from: Annotated[
        Path | None, typer.Option(help="A pack of other people, for the methods that learn.")
    ] = None,
) -> None:
    """Measure accuracy on an embedding pack, beside other ways to fuse its channels."""
    from app.evaluation import results as evaluation
    from app.evaluation.pack import load_pack
    from app.evaluation.samples import Split

    if not 0 < target_fpir < 1:
        raise BadInput("bad_option", f"--target-fpir is between 0 and 1, not {target_fpir}.")
    check_report(report)
    try:
        ages = {name: float(age) for name, age in (each.split("=") for each in max_age or ())}
    except ValueError:
        raise BadInput("bad_option", f"--max-age takes CHANNEL=SECONDS, not {max_age}.") from None
    channels = {"supporting": supporting or (), "max_age": ages, "faces": face or ()}
    split = Split.of(load_pack(pack), **channels)
    teachers = Split.of(load_pack(learn_from), **channels) if learn_from else None
    names = [channel.name for channel in split.gallery.channels]
    has_badges = badge_channel in names and len(names) > 1
    chosen = [
        each
        for each in Study
        if each in (study or ()) or (studies and (has_badges or each is not Study.BADGE))
    ]
    plan = evaluation.Plan(method or [], chosen, trials, target_fpir, badge_channel, teachers)
    with err.status("Starting") as status:
        results = evaluation.evaluate(
            split, plan, lambda step: status.update(Text(f"Measuring {step}"))
        )

    if as_json:
        typer.echo(results.to_json())
    else:
        _show(results)
    if report:
        _write_report(results, pack.name, report)


def check_report(path: Path | None) -> None:
    if path and (path.is_dir() or not path.parent.is_dir() or path.suffix == ".npz"):
        raise BadInput("bad_option", f"A report is an HTML file in a folder, not {path}.")


def write_tables(pack: Path, channels: int, teachers: Path | None, **options: Any) -> None:
    """What the papers have tables of. With one channel there is nothing to fuse."""
    studies = [Study.CALIBRATION, Study.ALPHA_TAU, Study.SEPARABILITY, Study.COMBINATION]
    # With teachers, the methods that learn are in the first table already.
    studies += [] if teachers else [Study.QUERY_FUSION]
    evaluate(pack, study=studies if channels > 1 else [], learn_from=teachers, **options)


def _show(results: "Results") -> None:
    from app.evaluation.tables import summary, tables

    say(summary(results))
    for table in tables(results):
        say("")
        say(table.title, style="bold")
        say(table.note, style="dim")
        show_table(table.columns, table.rows)
    for each in results.notes:
        say(each, style="yellow")


def _write_report(results: "Results", name: str, path: Path) -> None:
    from app.evaluation.report import render_report

    with replacing(path) as draft:
        draft.write_text(render_report(results, name), encoding="utf-8")
    note(f"The report is {path}.", style="")
