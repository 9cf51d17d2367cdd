"""The live epoch, as an operator sees it."""

import asyncio
import time
from dataclasses import asdict, dataclass

from app.replica.epochs import EpochBuilder
from app.replica.mirror import Mirror
from app.replica.writer import Writer
from app.store.records import EventRecord
from dprime_client.contract.advice import Advice
from dprime_client.contract.threshold import ChannelState, Epoch
from models.advisory import Advisory


@dataclass
class Profiles:
    mirror: Mirror
    epochs: EpochBuilder
    writer: Writer
    lost_channels: list[str]
    """Channels that exemplars have vectors in, but that the pool lacks."""

    @property
    def warnings(self) -> list[str]:
        return [
            *self.mirror.pool.warnings,
            *(
                Advisory(
                    f"The gallery has vectors in channel '{name}', which is not in the pool. "
                    "They are kept, but not searched.",
                    "channel_lost",
                    name,
                )
                for name in self.lost_channels
            ),
        ]

    async def show(self) -> Epoch:
        gallery = self.mirror.gallery
        summary = asdict(await asyncio.to_thread(gallery.summary))
        use, warnings = summary.pop("channels"), self.warnings + summary.pop("warnings")
        return Epoch(
            **summary,
            age=max(0.0, time.time() - summary["built_at"]),
            admission=gallery.policy.admission,
            channels={
                c.name: ChannelState(
                    **asdict(c) | {"kind": c.shows}, has_curve=c.curve is not None, **use[c.name]
                )
                for c in gallery.channels
            },
            warnings=warnings,
            advice=list(map(_advice, warnings)),
        )

    async def refresh(self, key_id: str) -> Epoch:
        await self.writer.record(EventRecord(kind="refresh", key_id=key_id))
        await self.epochs.refresh()
        return await self.show()


def _advice(warning: str) -> Advice:
    """A pool that another program made may have plain sentences."""
    coded = warning if isinstance(warning, Advisory) else Advisory(warning)
    return Advice(detail=warning, **vars(coded))
