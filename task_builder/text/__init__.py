"""Reading and comparing short texts.

`templates` parses sentences with slots. `words` finds a value in a text, `dates` and `numbers` read the ways in which
people write those, and `answers` uses all three to compare answers. `date_formats` writes a date as a site does, and
`locales` says what a site's languages settle.
"""
