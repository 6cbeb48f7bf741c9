"""Time zones, as settings name them."""

from zoneinfo import ZoneInfo


def known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise ValueError(
            f"`time_zone` is {name!r:.60}, which is not a time zone; "
            "write a name such as Europe/Lisbon"
        ) from None
    return name
