"""The trial that every backbone passes at load. A wrong network still gives plausible numbers."""

import numpy as np
from numpy.typing import NDArray

from models.backbones.base import Embed
from models.backbones.figures import unlike_people
from models.errors import SetupError
from models.person import Embedding, Person

ALIKE = 0.995
"""A cosine. Of the networks that work, dlib's finds the drawn people most alike, at 0.91."""
BATCH_DRIFT = 0.25
"""A network that is quantised as it runs drifts a little in a batch, and still works."""
SCALING = "check that `mean` and `std` in the channel's `options` are those it was trained with"


def check_backbone(embed: Embed) -> None:
    people = unlike_people()
    alone = np.concatenate([_vectors(embed, [person]) for person in people])
    if (least := float((alone @ alone.T).min())) > ALIKE:
        raise _refusal(
            f"It cannot tell different people apart (their cosine is {least:.4f}), so strangers "
            "would match. It may scale its input itself, be untrained, or have a first output "
            f"that is not the embedding. For an ONNX network, {SCALING}."
        )
    if drift(alone, _vectors(embed, people)) > BATCH_DRIFT:
        raise _refusal(
            "It gives a person one vector alone and another in a batch. It was probably exported "
            "in training mode, or traced for one picture. Export it again in evaluation mode, "
            "with the batch fixed at 1 if need be."
        )


def drift(before: NDArray[np.floating], after: NDArray[np.floating]) -> float:
    """The most that a cosine to one of the earlier vectors changed, as a share of their range.

    Noise lies across all of those and counts for little. A pull towards one counts in full.
    """
    cosines = before @ before.T
    return float(np.abs(after @ before.T - cosines).max() / max(1 - cosines.min(), 1e-9))


def _vectors(embed: Embed, people: list[Person]) -> NDArray[np.float64]:
    try:
        results = embed(people)
    except SetupError:
        raise
    except Exception as error:  # The runtimes' errors share no base class.
        raise _refusal(
            f"It fails when run on {len(people)} at once, and may need exporting again: {error}"
        ) from error
    # Side by side, the vectors of several heads are one of unit length.
    found = [r.vector for r in results if isinstance(r, Embedding)]
    vectors = np.array([each.ravel() / np.linalg.norm(each) for each in found], np.float64)
    if len(vectors) < len(people) or not np.isfinite(vectors).all():
        raise _refusal(
            "It gives NaN, infinity or only zeros. Its weights may be damaged, or overflow in "
            f"float16. Fetch or export it again, and for an ONNX network, {SCALING}."
        )
    return vectors


def _refusal(detail: str) -> SetupError:
    return SetupError("bad_weights", detail)
