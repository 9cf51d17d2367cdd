"""Made-up people, whose samples scatter around a centre of their own."""

from contextlib import closing

import numpy as np

from app.store import bulk, channels
from app.store.database import Database
from app.store.records import ExemplarRecord, IdentityRecord, digest_of_vectors
from models.sample import Sighting, unit
from tests.service.site import CHANNELS, pool_of

ENROLLED = 60


class Crowd:
    """Person n has the id `id-n` and the identity `badge-n`, once `enrol_in` has stored them."""

    def __init__(self):
        self._rng = np.random.default_rng(0)
        self._centres = {n: self._rng.normal(size=(500, c["dim"])) for n, c in CHANNELS.items()}

    def vectors(self, person, noise=0.35):
        return {
            name: unit(centres[person] + noise * self._rng.normal(size=centres.shape[1]))
            for name, centres in self._centres.items()
        }

    def sample(self, person, noise=0.35):
        return {"embeddings": {k: v.tolist() for k, v in self.vectors(person, noise).items()}}

    def sighting(self, person, **fields):
        return Sighting(self.vectors(person), **fields)

    def enrol_in(self, site, people=ENROLLED):
        """Fill a site's database, which is quicker than enrolling. Returns the site."""
        stored = [IdentityRecord(id=f"id-{n}", identity=f"badge-{n}") for n in range(people)]
        samples = [(n, k, self.vectors(n)) for n in range(people) for k in range(3)]
        exemplars = [
            ExemplarRecord(
                id=f"exemplar-{n}-{k}",
                identity_id=f"id-{n}",
                vectors=v,
                digest=digest_of_vectors(v),
            )
            for n, k, v in samples
        ]
        with closing(Database.open(site.settings.database)) as database, database.write() as write:
            channels.save(write, pool_of(CHANNELS).channels)
            bulk.insert_gallery(write, stored, exemplars)
        return site

    def doubtful(self, site, person):
        """A sample of this person that the gallery would want an operator to look at."""
        for noise in np.tile(np.linspace(0.6, 2, 30), 10):
            vectors = self.vectors(person, noise)
            (decision,) = site.service.mirror.gallery.identify([Sighting(vectors)])
            if decision.admission.review and decision.candidates[0].identity_id == f"id-{person}":
                return {"embeddings": {name: v.tolist() for name, v in vectors.items()}}
        raise AssertionError("no sample fell in the doubtful band")
