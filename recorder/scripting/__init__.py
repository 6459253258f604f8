"""What lets a script that launches its own browser, as `playwright codegen` writes one, use our window instead.

`kinds` tells what a file is. `guard` closes Playwright's ways around our window, for every script. `program` runs a
file, `lending` answers its calls for a browser, `options` reads what they ask for, and `fixtures` serves pytest files.
"""
