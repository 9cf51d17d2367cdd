"""`dprime train site`."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.display import AsJson, say, show_json, show_table
from app.cli.options import Data, PoolFile
from app.cli.train_options import Blocks, Lora, SegmenterFile, Start, parse_size, require_torch
from app.training.stfer_recipe import SITE_BLOCKS, SITE_SIZE
from app.words import people
from models.stfer import DEFAULT_START

if TYPE_CHECKING:
    from app.training.site.verdict import Errors, Verdict

REFUSALS = {
    "no_better": "The site would not clearly miss fewer.",
    "worse_for_newcomers": "People whom it has not learnt would be missed more often.",
    "more_strangers": "It would let in more strangers.",
}


def train_site(
    out: Annotated[Path, typer.Option(help="A new folder, for the model and its pool file.")],
    pool: PoolFile = None,
    data: Data = None,
    channel: Annotated[str, typer.Option(help="The channel to replace, or to add.")] = "stfer",
    steps: Annotated[int | None, typer.Option(min=1, show_default="by the number of crops")] = None,
    start: Start = DEFAULT_START,
    size: Annotated[str, typer.Option(help="HEIGHTxWIDTH.")] = SITE_SIZE,
    blocks: Blocks = SITE_BLOCKS,
    lora: Lora = None,
    segmenter: SegmenterFile = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
    as_json: AsJson = False,
) -> None:
    """Train STFER on this site's kept crops, and offer it only if the site would miss fewer."""
    require_torch(lora)
    from app.cli.train_site_stages import Run
    from app.settings import load_settings
    from app.training.site.pool import POOL
    from models.stfer.weights import read_pretrained
    from models.weights import find_snapshot

    settings = load_settings(data=data, pool=pool)
    run = Run(settings, channel, out, seed)
    weights = read_pretrained(find_snapshot(start, settings.model_dir), parse_size(size), blocks)
    verdict = run.train_and_test(weights, steps, lora, segmenter)
    is_offered = verdict.finding == "better"
    if as_json:
        offer = str(out / POOL) if is_offered else None
        show_json(asdict(verdict) | {"pool": offer})
        return
    _show(verdict)
    if not is_offered:
        say(f"{REFUSALS[verdict.finding]} The model was not kept. Try again with more days' crops.")
        return
    where = ["--pool", str(out / POOL), *(["--data", str(data)] if data else [])]
    say("The site would miss fewer. To switch, stop the service, and run:", "green")
    say(shlex.join(["dprime", "reembed", *where]))
    say("Then serve with that pool file. The model has learnt from people: keep it as private.")


def _show(verdict: "Verdict") -> None:
    def row(label: str, errors: "Errors") -> tuple[str, ...]:
        shares = (f"{n / max(errors.visits, 1):.1%}" for n in (errors.before, errors.after))
        return label, f"{errors.people:,}", f"{errors.visits:,}", *shares

    rows = (
        row("Missed, of people it learnt", verdict.learnt),
        row("Missed, of people held out", verdict.held_out),
        row("Strangers let in", verdict.strangers),
    )
    show_table(("With the face hidden", "People", "Visits", "Now", "New model"), rows)
    say(f"{people(verdict.gainers)} would be missed less often, and {verdict.losers:,} more often.")
