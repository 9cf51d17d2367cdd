"""The live epoch, as an operator sees it."""

import asyncio
import time
from dataclasses import asdict, dataclass

from app.replica.epochs import EpochBuilder
from app.replica.mirror import Mirror
from app.replica.writer import Writer
from app.store.records import EventRecord
from dprime_client.contract.threshold import ChannelState, Epoch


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
                f"The gallery has vectors in channel '{name}', which is not in the pool. "
                "They are kept, but not searched."
                for name in self.lost_channels
            ),
        ]

    async def show(self) -> Epoch:
        gallery = self.mirror.gallery
        summary = asdict(await asyncio.to_thread(gallery.summary))
        use, warnings = summary.pop("channels"), summary.pop("warnings")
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
            warnings=self.warnings + warnings,
        )

    async def refresh(self, key_id: str) -> Epoch:
        await self.writer.record(EventRecord(kind="refresh", key_id=key_id))
        await self.epochs.refresh()
        return await self.show()
