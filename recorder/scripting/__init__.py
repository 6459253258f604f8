"""Running a user's Playwright script in one of our windows.

`script` loads a file and runs it, and `kinds` tells what sort of file it is. Playwright reaches the window through
`playwright_relay`, and `guard` closes its ways around that. For a file that launches its own browser, as
`playwright codegen` writes one, `program` runs it, `lending` answers its calls for a browser, `options` reads what
they ask for, and `fixtures` serves pytest files. For a file from Chrome's Recorder, `devtools_format` reads it,
`devtools_playing` performs its steps and `devtools_selectors` finds their elements.
"""
