"""Finding a bundle's site again in the workspace that exported it, which knows the secrets behind its stand-ins."""

from collections.abc import Sequence
from pathlib import Path

from storage.errors import WobrecError
from storage.locations import Location
from storage.records.recording import Recording
from storage.workspace import Workspace
from task_builder.privacy.live_secrets import LiveSecrets
from task_builder.privacy.redaction import Published


def existing_workspace(location: str) -> Workspace:
    """Opening a workspace makes one, which a mistyped name should not."""
    database = Location.parse(location).database
    if database.get_backend_name() == "sqlite" and not Path(database.database or "").exists():
        raise WobrecError(f'There is no workspace at "{location}". Name the one that the bundle was exported from.')
    return Workspace(location)


class ExportedSite:
    """The workspace's site behind a `bundled` recording. `named` are the texts that the export also replaced."""

    def __init__(self, workspace: Workspace, bundled: Recording, named: Sequence[str] = ()) -> None:
        self.workspace = workspace
        self.name = bundled.name
        self._visits = {visit.id for visit in bundled.visits}
        self.name_in_workspace = self._find()
        self._as_exported = Published(workspace, self.name_in_workspace, named, self._visits)
        if not _hidden_places(bundled) <= _hidden_places(self._as_exported.recording):
            raise WobrecError(
                f'The workspace gives "{self.name}" other stand-ins than the bundle has. If it was exported with '
                "--secret, give the same texts again (secrets=). Otherwise export the bundle again."
            )
        self.secrets = LiveSecrets(self._as_exported)

    def version(self) -> object:
        """It differs once the site has gained traffic, or more has been learned about it."""
        name = self.name_in_workspace
        return self.workspace.exchange_counts(name), self.workspace.learned(name), self.workspace.rules(name)

    def as_it_is_now(self) -> Published:
        """With all that the workspace has gained since the export, and the bundle's stand-ins."""
        return Published(self.workspace, self.name_in_workspace, earlier=self._as_exported)

    def _find(self) -> str:
        """By its visits, because merging bundles may have renamed it."""
        for name in sorted(self.workspace.sites(), key=lambda each: each != self.name):
            if any(visit.id in self._visits for visit in self.workspace.visits(name)):
                return name
        raise WobrecError(f'The workspace does not have the site "{self.name}". Name the one that exported the bundle.')


def _hidden_places(recording: Recording) -> set[object]:
    """Of a site's first visit, the places in which an episode meets stand-ins: what was typed, sent and served."""
    visit = recording.visit()
    exchanges = [each for each in recording.exchanges if each.visit == visit.id]
    return {
        *(step.value for step in recording.steps.get(visit.id, ())),
        *(cookie.get("value") for cookie in visit.conditions.cookies),
        *(each.request for each in exchanges),
        *(each.response.body for each in exchanges if each.response),
    }
