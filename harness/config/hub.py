"""The Hugging Face libraries' settings, which they read once, as they are imported."""

import os

LONGEST_WAIT = 24 * 3600


def configure_hub() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Machines behind a mirror set decades here, and the hub's HTTP client overflows past 24 days.
    for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        if (seconds := os.environ.get(name, "")).isdecimal():
            os.environ[name] = str(min(int(seconds), LONGEST_WAIT))
