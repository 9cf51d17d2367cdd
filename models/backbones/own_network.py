"""An operator's ONNX file with its `options`, fed so that its pixels are scaled only once."""

from pathlib import Path

from models.backbones.figures import unlike_people
from models.backbones.onnx_model import OnnxModel, Preprocessing
from models.backbones.trial import drift
from models.devices import Device
from models.onnx_file import LARGE, scales_pixels
from models.pool_file import ChannelSpec, bad_option
from models.sample import unit

UNSCALED = {"mean": (0.0, 0.0, 0.0), "std": (1 / 255,) * 3}
UNMOVED = 0.25
"""The drift, from pixels scaled once to pixels scaled twice, of a network that does not mind."""
NOTE = (
    "The network scales its own input, so it gets pixels from 0 to 255. Vectors that an earlier "
    "dprime stored with it were scaled twice, and match strangers: `dprime reembed` replaces them."
)


def open_network(
    weights: Path, spec: ChannelSpec, defaults: Preprocessing, device: Device
) -> tuple[OnnxModel, str]:
    """The model, and a note if it is not fed as `defaults` and the options say."""
    model = OnnxModel(weights, spec.read_options(defaults), device)
    if max(model.preprocessing.std) < 1 / LARGE or not scales_pixels(weights):
        return model, ""
    unscaled = model.fed(model.preprocessing.model_copy(update=UNSCALED))
    pictures = [view for p in unlike_people() for view in (p.faces[0].image, p.bodies[0])]
    twice, once = (unit(each.encode(pictures)) for each in (model, unscaled))
    # Some go on to normalise each picture by its own contrast. Those work as they are, and
    # galleries hold their fingerprints.
    if drift(once, twice) < UNMOVED:
        return model, ""
    if given := sorted(UNSCALED.keys() & spec.options.keys()):
        why = f"{weights.name} scales its own input, and strangers match if that is done twice"
        raise bad_option(given[0], f"{why}. Remove `mean` and `std`")
    return unscaled, NOTE
