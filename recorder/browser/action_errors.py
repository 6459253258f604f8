"""The kinds of impossible action that have a remedy, and the error text that keeps its kind."""

from recorder.browser.devices import Impossible


class Covered(Impossible):
    """Another element lies over the target."""


class BehindDialog(Impossible):
    """The page takes no input until its alert, confirm or prompt is closed."""


class ErrorText(str):
    """Why an action was impossible. An agent reads it as any other string, and our own code reads `kind`."""

    kind: type[Impossible] = Impossible

    @classmethod
    def of(cls, impossible: Impossible) -> "ErrorText":
        text = cls(impossible)
        text.kind = type(impossible)
        return text


def is_caused_by(error: str, kind: type[Impossible]) -> bool:
    return isinstance(error, ErrorText) and issubclass(error.kind, kind)
