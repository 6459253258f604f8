"""`python -m wobrec` is the `wobrec` command."""

from wobrec.cli import main

main()
