"""Error rates at the service's own threshold, from five people up.

python -m benchmarks.decisions faces PACK [--floor 0.363 --floor-rise 0.03] [--curve sface]
python -m benchmarks.decisions cameras DIR --pool FILE [--model-dir DIR]
python -m benchmarks.decisions stream PACK...

Galleries are seeded draws, and rates are pooled over them. Everyone who is not drawn is a stranger.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

from app.cli.display import show_table
from app.evaluation.datasets import read_dataset
from app.evaluation.enrichment import enrichment
from app.evaluation.pack import load_pack
from app.evaluation.samples import Labelled, Split
from app.evaluation.site import Site
from app.gallery.types import Policy
from app.training.embed import PackBuilder
from models.backbones.sface import FLOOR, FLOOR_RISE
from models.curve import find_curve
from workers.ingest import IngestConfig
from workers.pipeline.embedder import Embedder

cli = typer.Typer(add_completion=False)
STRANGERS = 30_000
"""Their queries, over all the draws of one size."""
ENROLLED_IN_ALL = 1200
"""Small galleries vary most, so they are drawn more often: until this many have been enrolled."""


def drawn(gallery: Labelled, people: int, seed: int) -> Labelled:
    chosen = np.random.default_rng(seed).choice(gallery.people, people, replace=False)
    return gallery.take(np.isin(gallery.identity, chosen))


def seeds(people: int) -> range:
    return range(int(np.clip(ENROLLED_IN_ALL // people, 3, 60)))


def face_trials(split: Split, people: int, draws: int, strangers: int = STRANGERS) -> list[Split]:
    """Each draw meets all of its members' queries, and a seeded share of the strangers'."""
    trials = []
    for seed in range(draws):
        trial = Split(drawn(split.gallery, people, seed), split.queries)
        chance = np.random.default_rng(seed).random(len(trial.queries))
        asked = trial.mated | (chance < strangers / draws / (~trial.mated).sum())
        trials.append(Split(trial.gallery, trial.queries.take(asked)))
    return trials


def service_rates(trials: Iterable[Split], target: float) -> tuple[float, float]:
    """The share of strangers let in, and of members missed."""
    let_in, named = [], []
    for trial in trials:
        site = Site(trial.gallery, Policy(target_fpir=target))
        matched = np.array(
            [each.matched or "" for each in site.identify(trial.queries.sightings())]
        )
        let_in += (matched != "")[~trial.mated].tolist()
        named += (matched == trial.queries.identity)[trial.mated].tolist()
    return float(np.mean(let_in)), 1 - float(np.mean(named))


def cosine_rates(trials: Iterable[Split], target: float, fixed: float) -> list[float]:
    """Plain cosine: its misses at the threshold of hindsight, and both rates at a fixed one."""
    parts = []
    for trial in trials:
        cosines = trial.queries.vectors[0] @ trial.gallery.vectors[0].T
        right = trial.gallery.identity[cosines.argmax(axis=1)] == trial.queries.identity
        parts.append((cosines.max(axis=1), right, trial.mated))
    best, right, mated = map(np.concatenate, zip(*parts, strict=True))
    hindsight = np.quantile(best[~mated], 1 - target)
    missed = [1 - ((best > bar) & right)[mated].mean() for bar in (hindsight, fixed)]
    return [missed[0], (best[~mated] > fixed).mean(), missed[1]]


def percents(*rates: float) -> Iterator[str]:
    return (f"{100 * rate:.{2 if rate < 0.02 else 1}f}" for rate in rates)


@cli.command()
def faces(
    pack: Path,
    people: list[int] = [5, 20, 150, 800],  # noqa: B006
    target: list[float] = [0.01, 0.001],  # noqa: B006
    floor: float = FLOOR,
    floor_rise: float = FLOOR_RISE,
    curve: str | None = None,
) -> None:
    """A pack with one channel, beside plain cosine."""
    split = Split.of(load_pack(pack))
    known = {"floor": floor, "floor_rise": floor_rise, "curve": curve and find_curve(curve, Path())}
    gallery = replace(split.gallery, channels=(replace(split.gallery.channels[0], **known),))
    rows = []
    for size in people:
        trials = face_trials(Split(gallery, split.queries), size, len(seeds(size)))
        for rate in target:
            figures = (*service_rates(trials, rate), *cosine_rates(trials, rate, floor))
            rows.append((size, f"{rate:.1%}", *percents(*figures)))
    header = ("FPIR", "Missed", "Cosine: missed", f"At {floor}: FPIR", "Missed")
    show_table(("People", "Target", *header), rows)


@cli.command()
def cameras(
    data: Path,
    pool: Path = typer.Option(),  # noqa: B008
    model_dir: Path | None = None,
    people: list[int] = [5, 20, 55],  # noqa: B006
) -> None:
    """From pixels in PERSON/CAMERA/ folders. A draw enrols at one camera, and asks at the rest."""
    items, embedder = read_dataset(data, "people"), Embedder(IngestConfig(pool, model_dir))
    with TemporaryDirectory() as folder:
        builder = PackBuilder(
            [replace(i, split="query") for i in items], embedder, Path(folder) / "p"
        )
        list(builder.run())
        samples = Labelled.of(builder.finish()[0])
    named = {channel.name: channel for channel in embedder.pool.channels}
    samples = replace(samples, channels=tuple(named[each.name] for each in samples.channels))
    places, place = np.unique([item.files[0].parent.name for item in items], return_inverse=True)
    rows = []
    for size in people:
        at = [place == seed % len(places) for seed in seeds(size)]
        trials = [
            Split(drawn(samples.take(here), size, n), samples.take(~here))
            for n, here in enumerate(at)
        ]
        let_in, missed = service_rates(trials, 0.01)
        rows.append((size, *percents(1 - missed, let_in)))
    show_table(("People", "Accepted", "FPIR"), rows)


@cli.command()
def stream(packs: list[Path]) -> None:
    """The second half of the queries, after the first half has been learnt from."""
    rows = []
    for path in packs:
        found = enrichment(Split.of(load_pack(path)), Policy())
        rates, tally = found.rates, found.admissions
        figures = percents(tally.right_share, rates.fpir.mean, rates.miss.mean, rates.fnir.mean)
        rows.append((path.stem, round(tally.per_stream), *figures))
    show_table(("Pack", "Admitted", "Right", "FPIR", "Missed", "FNIR@1%FPIR"), rows)


if __name__ == "__main__":
    cli()
