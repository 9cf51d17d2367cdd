"""Whether a site's own checkpoint has learnt from somebody who has since been erased."""

from collections.abc import Iterator
from contextlib import suppress

from sqlalchemy import Connection

from app.diagnosis.finding import Finding
from app.settings import Settings
from app.training.site.erased import count_erased, learnt_from
from app.words import people
from models.errors import SetupError
from models.pool_file import read_pool_file


def checkpoints(connection: Connection, settings: Settings) -> Iterator[Finding]:
    with suppress(SetupError):  # The check of the models reports a bad pool file.
        for spec in read_pool_file(settings.pool, curves=False):
            if not (learnt := learnt_from(spec, settings.model_dir)):
                continue
            told = f"Its checkpoint has learnt from {people(len(learnt))}"
            if erased := count_erased(connection, learnt):
                advice = "Run `dprime train site` again, switch, and delete the old folder."
                yield Finding(spec.name, "warning", f"{told}, {erased:,} since erased. {advice}")
            else:
                yield Finding(spec.name, "ok", f"{told}, who are all still enrolled.")
