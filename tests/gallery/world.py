"""Made-up people with structure: a shared mean, a centre each, and nuisance that varies a lot."""

from itertools import count

import numpy as np

from app.gallery.gallery import Gallery
from app.gallery.types import Exemplar, Policy, Staleness
from models.pool import Channel
from models.sample import Sighting, unit

DIMS = {"face": 64, "body": 96}


class World:
    def __init__(self, dims=DIMS, noise=0.5, seed=0):
        self.dims, self.noise, self.seed = dims, noise, seed
        self.rng = np.random.default_rng(seed)
        self.mean = {k: self.rng.normal(size=dim) for k, dim in dims.items()}
        self.nuisance = {k: self.rng.normal(size=(4, dim)) / 2 for k, dim in dims.items()}
        self.ids = count()

    def centre(self, person):
        rng = np.random.default_rng([self.seed, person, 1])
        return {k: self.mean[k] + rng.normal(size=dim) for k, dim in self.dims.items()}

    def see(self, person, only=None, quality=None, **options):
        """A sighting of a person, given by number or by centre. Lower quality adds noise."""
        centre = person if isinstance(person, dict) else self.centre(person)
        vectors = {}
        for k in only or self.dims:
            noise = self.rng.normal(size=self.dims[k]) + self.rng.normal(size=4) @ self.nuisance[k]
            vectors[k] = unit(centre[k] + self.noise / (quality or {}).get(k, 1) * noise)
        return Sighting(vectors, quality or {}, **options)

    def exemplar(self, person, sighting=None, source="enrolled"):
        sighting = sighting or self.see(person)
        return Exemplar(
            f"e{next(self.ids)}", f"p{person}", sighting.vectors, source, sighting.quality
        )

    def exemplars(self, people, each=3, only=None):
        return [self.exemplar(p, self.see(p, only)) for p in range(people) for _ in range(each)]

    def gallery(self, exemplars=(), channels=None, **policy):
        options = channels or {}
        pool = [Channel(k, dim, **options.get(k, {})) for k, dim in self.dims.items()]
        gallery = Gallery(pool, Policy(**policy))
        gallery.apply(exemplars)
        gallery.refresh()
        return gallery

    def stream(self, gallery, sightings):
        """Identify and admit as the service does. Gives the decisions."""
        decisions = []
        for sighting in sightings:
            [decision] = gallery.identify([sighting])
            decisions.append(decision)
            if decision.admission.admit:
                person = decision.candidates[0].identity_id.removeprefix("p")
                kept = sighting.only(decision.admission.channels)
                gallery.apply([self.exemplar(person, kept, "admitted")])
                if gallery.staleness() is not Staleness.FRESH:
                    gallery.refresh()
        return decisions


def who(decision):
    return int(decision.candidates[0].identity_id[1:]) if decision.accepted else None


def scores(decision):
    return {candidate.identity_id: candidate.score for candidate in decision.candidates}


def accepted(gallery, sightings):
    return np.mean([decision.accepted for decision in gallery.identify(sightings)])
