"""`doctor`: what is missing, and how to get it."""

import click

from wobrec.cli.terminal import Failed, Result, Terminal, command


@click.command()
@click.option("--install", is_flag=True, help="Install a Chromium if there is none.")
@command
def doctor(terminal: Terminal, install: bool) -> Result:
    """Check that wobrec has what it needs.

    Example: wobrec doctor --install
    """
    from dataclasses import asdict

    from wobrec.diagnosis import diagnose

    checks = []
    missing = []
    for finding in diagnose(install):
        checks.append(asdict(finding))
        if finding.ok:
            state = "ok"
        elif finding.required:
            state = "MISSING"
            missing.append(finding)
        else:
            state = "note"
        terminal.say(f"{state:8}{finding.name}: {finding.detail}")
    if missing:
        raise Failed(f"{missing[0].name} is missing. {missing[0].detail}", {"checks": checks})
    return {"ok": True, "checks": checks}
