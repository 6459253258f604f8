"""Summarising and merging finished bundles."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from replay_server.stored.writing import index_for_bundle
from storage.bundle import handling
from storage.bundle.card import Credit
from storage.bundle.reading import BundleFiles
from storage.files.atomic_export import delivered, zip_folder
from task_builder.checks.base import check_of


@dataclass(frozen=True)
class Merged:
    """`renamed` says, by its new name, where each site came from whose name was taken."""

    tasks: int
    renamed: dict[str, str]


def template_rows(files: BundleFiles) -> list[dict[str, object]]:
    """How many tasks a bundle has of each site, kind of check and template."""
    counts = Counter((task.site, check_of(task).title, task.template) for task in files.tasks())
    return [
        {"site": site, "check": kind, "tasks": number, "template": template}
        for (site, kind, template), number in counts.items()
    ]


def merge_bundles(paths: Sequence[str], out: str, credit: Credit, overwrite: bool) -> Merged:
    """Joins bundles into a new one, which is a zip file if `out` ends so."""
    sources = [BundleFiles(path) for path in paths]
    is_zip = out.lower().endswith(".zip")
    with delivered(out, overwrite) as made:
        folder = made.with_name("bundle") if is_zip else made
        renamed = handling.merge(sources, folder, credit, index_for_bundle)
        tasks = BundleFiles(folder).manifest.counts["tasks"]
        if is_zip:
            zip_folder(folder, made)
    return Merged(tasks, renamed)
