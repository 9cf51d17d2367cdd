"""The site's pool file once more, with the new model in it."""

from pathlib import Path
from typing import Any

import tomli_w

from models.pool_file import DEFAULT_POOL, read_toml
from models.stfer.weights import CHECKPOINT

POOL = "pool.toml"


def with_checkpoint(pool: Path | None, channel: str) -> str:
    """For a folder that holds the checkpoint."""
    document: dict[str, Any]
    if pool is None:
        tables = {
            spec.name: spec.model_dump(mode="json", exclude={"name"}, exclude_defaults=True)
            for spec in DEFAULT_POOL
        }
        document = {"channels": tables}
    else:
        document = read_toml(pool)
        yolox = document.get("detectors", {}).get("yolox", {})
        for table in (*document["channels"].values(), yolox):
            for key in ("weights", "curve"):
                if table.get(key) and (beside := pool.parent / table[key]).exists():
                    table[key] = str(beside.absolute())
    # The rest of what it said was about the model that goes.
    kept = {k: v for k, v in document["channels"].get(channel, {}).items() if k == "max_age"}
    document["channels"][channel] = {"backbone": "stfer", "weights": CHECKPOINT, **kept}
    return tomli_w.dumps(document)
