"""What a failed verification keeps."""

import io

from PIL import Image

from recorder.loop import run
from storage.records.demonstration import Demonstration, Step
from storage.records.tasks import Task
from storage.upkeep import collect_garbage
from storage.workspace import Workspace
from task_builder.verification.verifier import Verifier
from tests.support.bundles import HOME, NEVER, bundle_of


def test_a_failed_verification_keeps_its_picture_and_lists_its_misses_with_the_sites(tmp_path):
    page = "<body style='background: red'>"
    bundle_of(tmp_path, {"/": page})
    with Workspace(tmp_path / "pages") as workspace:
        (visit,) = workspace.visits("app")
        steps = (Step("load", value=f"{HOME}/"), Step("load", value=f"{HOME}/gone"), Step("load", value=f"{HOME}/"))
        workspace.add_demonstration(visit, Demonstration(steps))
        workspace.tasks.put(task := Task("task", "app", visit.id, "Do it", "Do it", {}, NEVER))
        run(Verifier(workspace, jobs=1).verify([task]))
        collect_garbage(workspace)

        evidence = workspace.tasks.verifications()["task"].evidence
        assert evidence.explanation.startswith(f"Expected POST {HOME}/never")
        assert f"GET {HOME}/gone" in evidence.missed
        assert f"{HOME}/gone" in [miss.request.url for _, _, miss in workspace.misses.all("app")]
        red, green, _ = Image.open(io.BytesIO(workspace.blobs.get(evidence.screenshot))).getpixel((300, 300))
        assert red > 200 > green
