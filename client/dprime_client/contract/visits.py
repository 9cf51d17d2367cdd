"""One track on one camera, and the messages that tell of it."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from dprime_client.contract.common import Decided, Reason, Time, Verdict

MessageType = Literal["visit.identified", "visit.ended", "visit.corrected"]


class Visit(BaseModel):
    """Its times are capture times, where the camera gave them."""

    id: str
    camera: str
    track_id: str
    key_id: str = Field(description="The key that began it.")
    started_at: Time
    seen_at: Time = Field(description="The last sighting so far.")
    ended_at: Time | None = Field(description="The last sighting. Null while the visit goes on.")
    identified_at: Time | None = Field(description="The look by which the service named someone.")
    looks: int = Field(description="How many results had identifying evidence.")
    decision: Decided = Field(description="`accept` if it has a person, by a look or a verdict.")
    reason: Reason | None = Field(description="As a result's. Null if there has been none.")
    event_id: str | None = Field(description="The result that named someone, or else the latest.")
    identity_id: str | None
    identity: str | None
    name: str | None
    verdict: Verdict | None
    metadata: dict[str, Any] | None = Field(
        None, description="The person's, in a `visit.identified` message only."
    )


class VisitMessage(BaseModel):
    id: str = Field(description="The same whenever and wherever this message is sent.")
    sequence: int = Field(description="Its place in the log, from which a reader goes on.")
    type: MessageType
    timestamp: Time = Field(description="When it happened, by the service's clock.")
    data: Visit = Field(description="The visit as it was then, with the person as they are now.")


class ListedVisit(Visit):
    has_thumbnail: bool
    verdict_id: str | None = Field(description="By which its verdict is undone, while it can be.")


class VisitCount(BaseModel):
    since: Time
    accepted: int
    rejected: int
