"""Sample and pool types, backbones and networks."""

import os

# These libraries report to their makers by default, and read their switches once, as they load.
# Only this package imports them, so here is early enough in every process.
os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",  # transformers obeys it too.
    HF_XET_TELEMETRY_ENABLED="0",
)
# The hub client's own 10 s would give up on a slow mirror.
os.environ.setdefault("HF_HUB_DOWNLOAD_TIMEOUT", "30")
