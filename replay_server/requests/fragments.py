"""The part of an address after "#"."""


def is_route(fragment: str) -> bool:
    """Whether it names a single-page application's view, as `/items/7` and `!inbox` do, and not a place on a page."""
    return fragment.startswith(("/", "!"))
