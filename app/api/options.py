"""Options in the query string, beside a body of any format. They are written as in a form."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from app.api.inputs import BatchIn, QueryForm
from app.api.problems import invalid, invalid_field

FORM_OF_ITEMS: dict[type[BaseModel], type[BaseModel]] = {BatchIn: QueryForm}
"""Bodies that cannot be sent as a form, and take the options of one for each of their items."""

Place = tuple[str | int, ...]


def items_of(body: Any, model: type[BaseModel]) -> tuple[str, list[Any]]:
    """The list that holds a body's samples, if it has several, and its name."""
    for name in ("samples", "queries"):
        if name in model.model_fields and isinstance(body, dict):
            return name, body[name] if isinstance(body.get(name), list) else []
    return "", []


def apply_options(
    body: Any, model: type[BaseModel], form: type[BaseModel], options: Mapping[str, Any]
) -> None:
    """Add them to a body that has yet to be checked as `model`, or else to each of its samples."""
    member, items = items_of(body, model)
    for name, text in options.items():
        value = _read(form, name, text, ("query",))
        if name in model.model_fields:
            places: list[tuple[Place, Any]] = [((), body)]
        elif name != "tracklet":
            places = [((member, index), item) for index, item in enumerate(items)]
        elif value:
            raise invalid_field(("query", name), "In JSON, a tracklet is a sample's `frames`")
        else:
            continue
        for place, fields in places:
            if not isinstance(fields, dict):
                continue  # which the model will refuse
            if fields.get(name) is None:
                # Text is left for the model to read, unless it stands for a JSON object.
                fields[name] = value if isinstance(value, dict | BaseModel) else text
            elif _read(form, name, fields[name], place) != value:
                fault = "The query string and the body give different values. Send one of them"
                raise invalid_field((*place, name), fault)


def _read(form: type[BaseModel], name: str, value: Any, place: Place) -> Any:
    try:
        return _adapter(form, name).validate_python(value)
    except ValidationError as error:
        faults = error.errors(include_input=False, include_url=False)
        raise invalid(faults, (*place, name)) from None


@cache
def _adapter(form: type[BaseModel], name: str) -> TypeAdapter[Any]:
    return TypeAdapter(form.model_fields[name].rebuild_annotation())
