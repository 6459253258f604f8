"""Warnings that are shown as they arise, and kept for `--json`."""

from wobrec.cli.terminal import Result, Terminal


class Warnings:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._given: list[str] = []

    def add(self, warning: str) -> None:
        self._given.append(warning)
        self._terminal.say(f"Warning: {warning}")

    def report(self) -> Result:
        return {"warnings": self._given} if self._given else {}
