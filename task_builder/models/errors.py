"""The two ways in which asking a model fails: for every prompt, or for one."""

from storage.errors import WobrecError


class ModelFailed(WobrecError):
    """The endpoint could not be used, so there is no point in sending it another prompt."""


class Unreadable(WobrecError):
    """One prompt got no usable reply: it was refused, or the reply was cut off or had the wrong form."""
