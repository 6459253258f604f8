from pathlib import Path

import pytest
from alembic import command, config
from sqlalchemy import text

import storage.database
from storage.records.crowd import Decision, Worker
from storage.workspace import Workspace

pytestmark = pytest.mark.parametrize("workspace", ["sqlite+files", "postgresql+files"], indirect=True)


def enrolled(workspace, worker_id):
    workspace.campaigns.put("pilot", "{}")
    return workspace.workers.enrol(Worker(worker_id, "pilot", "invite"))


def test_a_draft_is_kept_for_its_worker_and_deleted_with_them(workspace):
    enrolled(workspace, "w1"), enrolled(workspace, "w2")
    workspace.drafts.put("w1", "quiz", {"fare": "$1"})
    workspace.drafts.put("w1", "quiz", {"fare": ["\0 東京"]})
    assert workspace.drafts.get("w1", "quiz") == {"fare": ["\0 東京"]}
    assert workspace.drafts.get("w2", "quiz") is None
    workspace.workers.remove("w1", "worker:w1")
    assert not workspace.drafts.put("w1", "quiz", "typed in a page that was left open")
    assert workspace.drafts.get("w1", "quiz") is None


def test_decisions_are_listed_in_order(workspace):
    enrolled(workspace, "w1")
    with workspace.assignments.writing() as stored:
        assignment = stored.add("pilot", "propose", "p1", {})
    made = [Decision(assignment.id, 1, action, "", "accepted", "") for action in ("rejected", "undone")]
    with workspace.assignments.writing() as stored:
        for decision in made:
            stored.add_decision(decision)
        assert stored.decisions(campaign="pilot") == made
        assert stored.decisions(campaign="other") == []


def test_migrating_finds_out_who_had_passed_the_quiz(workspace):
    settings = config.Config()
    settings.set_main_option("script_location", str(Path(storage.database.__file__).with_name("migrations")))
    with workspace.database.writing() as session:
        connection = settings.attributes["connection"] = session.connection()
        for table in ("draft", "decision", "miss_author"):
            connection.execute(text(f"DROP TABLE {table}"))
        connection.execute(text("ALTER TABLE worker DROP COLUMN passed_quiz"))
        command.stamp(settings, "1")
        connection.execute(text("INSERT INTO campaign VALUES ('pilot', '{}')"))
        for name, state in (("failed", "blocked"), ("passed", "qualified"), ("worked", "blocked")):
            connection.execute(text(f"INSERT INTO worker VALUES ('{name}', 'pilot', '', '', '', '{state}', '', '', 0)"))
        connection.execute(
            text(
                "INSERT INTO assignment VALUES ('a', 'pilot', 'k', 'wrong', 'worked', 'fill', '{}', '{}', '', 0, 0, 0, 0)"
            )
        )
    with Workspace(workspace.location) as migrated:
        assert [each.id for each in migrated.workers.all() if each.passed_quiz] == ["passed", "worked"]
