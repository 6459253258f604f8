"""The World of Bits model: `features` is what it sees, `moves` what it can do, and `network` joins them.
`cloning` and `reinforcing` train it into `checkpoints`, and `playing` makes it an agent."""

from importlib.util import find_spec

from storage.errors import missing_extra
from wobrec.bundle import Bundle


def require_torch() -> None:
    """Says how to get the `train` extra. Call it before importing any module of this folder that needs it."""
    for package in ("torch", "safetensors", "matplotlib"):
        if not find_spec(package):
            raise missing_extra(package, "train")


def training_split(bundle: Bundle, named: str | None) -> str | None:
    """The split that was named, else "train" if the bundle has one, else None for every task."""
    return named or ("train" if "train" in bundle.files.manifest.splits else None)
