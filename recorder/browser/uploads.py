"""Which files an `upload` step attaches, and to which input."""

from recorder.browser.devices import Impossible
from recorder.browser.locate import Absent, Located, locate
from recorder.browser.tab import Tab
from recorder.browser.window import Window
from storage.records.demonstration import Step, Upload

LABEL = "The file input"


def files_named(window: Window, names: str) -> list[Upload]:
    """The window's files with these names, which are one to a line. The user's disk is never read."""
    files = {file.name: file for file in window.files}
    wanted = [name for name in names.split("\n") if name]
    for name in wanted:
        if name not in files:
            offer = f"The files are: {', '.join(files)}." if files else "This task has no files."
            raise Impossible(f'There is no file "{name[:80]}". {offer}')
    return [files[name] for name in wanted]


async def file_input(tab: Tab, step: Step, by_place: bool) -> Located:
    """The step's target. With none, the input that last opened the chooser, or else the page's only one."""
    if step.uid is None and step.element is None and step.x is None:
        return await choosing_input(tab) or await _only_input(tab)
    try:
        return await locate(tab, step, by_place)
    except Absent:
        # A recorded input may never have been in the document.
        if step.uid is None and (choosing := await choosing_input(tab)):
            return choosing
        raise


async def choosing_input(tab: Tab) -> Located | None:
    """The input for which the page last opened the file chooser. From now on our scripts know it."""
    request = tab.file_request
    if request is None:
        return None
    return Located(tab, request.frame, await tab.ask_about_node(request.frame, "choosesFiles", request.node_id), LABEL)


async def _only_input(tab: Tab) -> Located:
    inputs = [
        Located(tab, frame, uid, LABEL) for frame in tab.live_frames() for uid in await tab.ask(frame, "fileInputs")
    ]
    if len(inputs) != 1:
        raise Absent("No file chooser is open. Click what attaches a file first, or give its input's uid=.")
    return inputs[0]
