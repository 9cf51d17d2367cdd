"""The stages of `dprime train site`, and what each tells the user."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from app.cli.display import counted, err, note
from app.files import prepare_folder, replacing
from app.gallery.types import Policy
from app.settings import Settings
from app.store import exemplars
from app.store.location import existing_database
from app.training.site.erased import count_erased, learnt_from
from app.training.site.pool import POOL, with_checkpoint
from app.training.site.replay import replay
from app.training.site.trial import both_pools
from app.training.site.verdict import Verdict, judge
from app.training.site.visits import read_visits, split
from app.training.stfer import StferTrainer
from app.training.stfer_batches import Aids
from app.training.stfer_data import middle_picture
from app.training.stfer_recipe import site_recipe
from app.training.teacher import ask
from app.words import count, people
from models.devices import choose_device
from models.errors import SetupError
from models.heads import slot_of
from models.pool_file import CHANNEL_NAME, read_pool_file
from models.segmenter import FILE, Segmenter
from models.stfer.weights import CHECKPOINT, Weights
from workers.pipeline.loading import load_backbone, load_pool, overridden

_counted = partial(counted, console=err)
"""Standard output is left to the report, which may be JSON."""


class Run:
    """It only reads the database, so the service can go on."""

    def __init__(self, settings: Settings, channel: str, out: Path, seed: int) -> None:
        self._settings, self._slot, self._out, self._seed = settings, channel, out, seed
        present = {spec.name: spec for spec in read_pool_file(settings.pool)}.get(channel)
        if not CHANNEL_NAME.fullmatch(channel) or (present and present.backbone != "stfer"):
            fault = (
                f"--channel takes a `stfer` channel of the pool, or a new name, not '{channel}'."
            )
            raise SetupError("bad_channel", fault)
        if (out / CHECKPOINT).exists() or (out / POOL).exists():
            raise SetupError("other_run", f"{out} holds a model or a pool. Name another folder.")
        self._pool = with_checkpoint(settings.pool, channel)
        with (
            existing_database(settings.database, settings.database_timeout) as database,
            database.read() as connection,
        ):
            self._split = split(read_visits(connection), seed)
            seen = {visit.person for visit in self._split.visits}
            own = (each for each in exemplars.every(connection) if each.identity_id in seen)
            self._enrolled = [each for each in own if each.source == "enrolled"]
            learnt = learnt_from(present, settings.model_dir) if present else ()
            erased = count_erased(connection, learnt)
        prepare_folder(out)

        note("Loading the models…", style="")
        loaded, _ = load_pool(settings.ingest, {})
        for warning in loaded.warnings:
            note(warning)
        self._channels, self._backbones = loaded.channels, loaded.backbones
        if erased:
            note(f"The present model has learnt from {people(erased)} since erased, so it must go.")
            note("The new one is compared with having none.")
            self._channels = [c for c in loaded.channels if slot_of(c.name) != channel]
            self._backbones.pop(channel, None)

    def train_and_test(
        self, start: Weights, steps: int | None, lora: int | None, segmenter: str | None
    ) -> Verdict:
        """Unless it is better, nothing is left in the folder."""
        trainer = self._train(start, steps, lora, segmenter)
        verdict = None
        try:
            trainer.save_model(self._out, {visit.person for visit in self._split.training})
            with replacing(self._out / POOL) as draft:
                draft.write_text(self._pool, "utf-8")
            return (verdict := self._test())
        finally:
            if verdict is None or verdict.finding != "better":
                for name in (CHECKPOINT, POOL):
                    (self._out / name).unlink(missing_ok=True)

    def _train(
        self, start: Weights, steps: int | None, lora: int | None, segmenter: str | None
    ) -> StferTrainer:
        items, read = self._split.samples()
        learnt = len({item.identity for item in items})
        note(
            f"Training on {count(len(items), 'crop')} of {people(learnt)}. The test takes the days "
            f"from {self._split.first_test_day}, and {len(self._split.held_out)} more people.",
            style="",
        )
        aids = Aids(segmenter=self._segmenter(segmenter), read=read, beside_teacher=True)
        for name, backbone in self._backbones.items():
            if backbone.channel.shows == "body" and backbone.channel.backbone != "stfer":
                pictures = (middle_picture(item, read) for item in items)
                teaching = ask(backbone, _counted(pictures, f"Asking '{name}'", len(items)))
                aids = replace(aids, teaching=teaching)
                break
        else:
            note("The pool has no other body model to teach it, so it needs many more crops.")
        recipe = site_recipe(len(items), aids.segmenter is not None)
        recipe = replace(recipe, steps=steps or recipe.steps, lora=lora, seed=self._seed)
        device = torch.device(choose_device(self._settings.device))
        trainer = StferTrainer(start, items, recipe, device, aids)
        for _ in _counted(trainer.train({}), "Training", trainer.steps):
            pass
        return trainer

    def _segmenter(self, name: str | None) -> Segmenter | None:
        try:
            return Segmenter(name or FILE, self._settings.model_dir)
        except SetupError as error:
            if name:
                raise
            note(f"Only real changes of clothes are learnt. To simulate more: {error.detail}")
            return None

    def _test(self) -> Verdict:
        settings, visits = self._settings, self._split.visits
        spec = {each.name: each for each in read_pool_file(self._out / POOL)}[self._slot]
        new = load_backbone(spec, settings.model_dir, settings.device)
        pools = both_pools(
            _counted(visits, "Embedding", len(visits)),
            self._enrolled,
            self._channels,
            list(self._backbones.values()),
            new,
            [overridden(channel, spec) for channel in new.channels],
        )
        policy = Policy(
            settings.method,
            settings.target_fpir,
            settings.admission,
            max_admitted=settings.max_admitted,
        )
        before, after = (
            replay(self._split, each, policy) for each in _counted(pools, "Testing", 2)
        )
        return judge(self._split, before, after, settings.target_fpir)
