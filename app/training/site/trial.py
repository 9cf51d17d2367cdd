"""What the site's present pool, and the one with the new model, make of its visits."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from app.store.records import ExemplarRecord
from app.store.rows import chunks
from app.training.site.replay import Models, joined
from app.training.site.visits import Visit
from models.backbones.base import Backbone
from models.heads import slot_of
from models.pool import Channel
from workers.pipeline.embedder import BATCH, embed_people


def both_pools(
    visits: Iterable[Visit],
    enrolled: Sequence[ExemplarRecord],
    channels: Sequence[Channel],
    backbones: Sequence[Backbone],
    new: Backbone,
    heads: Sequence[Channel],
) -> tuple[Models, Models]:
    """`channels` and `backbones` are the present pool's, and `heads` the channels of `new`."""
    slot = new.channel.name
    bodily = [each for each in backbones if each.channel.shows == "body"]
    stays = [channel for channel in channels if slot_of(channel.name) != slot]
    names = {channel.name for channel in stays}
    before, after = {}, {}
    for batch in chunks(visits, BATCH):
        views = [visit.views() for visit in batch]
        pairs = zip(batch, embed_people(bodily, views), embed_people([new], views), strict=True)
        for visit, old, fresh in pairs:
            before[visit.id], after[visit.id] = old, joined(old.only(names), fresh)
    moved = [
        replace(each, vectors={k: v for k, v in each.vectors.items() if k in names})
        for each in enrolled
    ]
    return Models(channels, enrolled, before), Models([*stays, *heads], moved, after)
