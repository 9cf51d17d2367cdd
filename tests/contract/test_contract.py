import json
import pkgutil
import subprocess
import sys
from importlib import metadata

import pytest

from dprime_client import contract
from dprime_client.contract import events

IMPORT = """
import importlib, json, sys
before = set(sys.modules)
for name in sys.argv[1:]:
    importlib.import_module(f"dprime_client.contract.{name}")
print(json.dumps([name.partition(".")[0] for name in set(sys.modules) - before]))
"""
OUTCOME = {"admitted": True, "reason": "admitted", "exemplar_id": "e", "review_id": None}
DEFAULTS = {
    "IdentifyDetails": {"trial": False, "evidence": None},
    "UndoDetails": {"captured_since": None, "captured_until": None},
}
"""Of the fields that a stored event may lack."""
BOX = {"x": 1, "y": 2, "width": 3, "height": 4}


def test_it_imports_with_pydantic_alone():
    modules = [module.name for module in pkgutil.iter_modules(contract.__path__)]
    loaded = set(json.loads(subprocess.check_output([sys.executable, "-c", IMPORT, *modules])))
    installed = metadata.packages_distributions().keys() | {"app", "workers", "models"}
    pydantic_needs = {"annotated_types", "pydantic_core", "typing_extensions", "typing_inspection"}
    assert loaded & installed - pydantic_needs - {"dprime_client"} == {"pydantic"}


@pytest.mark.parametrize(
    ("stored", "kind"),
    [
        ({"calibrated": True, "note": None, "box": BOX, "admission": OUTCOME}, "IdentifyDetails"),
        ({"exemplars": ["e"], "created": True}, "EnrollDetails"),
        ({"fields": ["name"]}, "EditDetails"),
        ({"other_id": "i"}, "MergeDetails"),
        ({"exemplar_id": "e"}, "ExemplarDetails"),
        ({"event_id": "v", "exemplar_id": "e", "removed": []}, "ReviewDetails"),
        ({"removed": 2, "since": 1.5, "until": None}, "UndoDetails"),
        ({"added": 3}, "CalibrateDetails"),
        ({"removed": 3}, "ClearDetails"),
        ({"key_id": "k", "role": "camera"}, "KeyDetails"),
        ({"identities": 12}, "ArchiveDetails"),
        ({"added": ["gait"], "changed": [], "dropped": []}, "ReembedDetails"),
        ({}, "Details"),
        ({"from": ["a later release"]}, "Details"),
        ({"added": 3, "from": "a later release"}, "CalibrateDetails"),
    ],
)
def test_stored_details_get_their_type_and_lose_nothing(stored, kind):
    blank = dict.fromkeys(events.Event.model_fields)
    row = blank | {"sequence": 1, "id": "v", "at": 0.0, "kind": "edit", "details": stored}
    event = events.Event(**row)
    assert type(event.details) is getattr(events, kind)
    shown = json.loads(event.model_dump_json())["details"]
    assert json.dumps(shown) == json.dumps(stored | DEFAULTS.get(kind, {}))
