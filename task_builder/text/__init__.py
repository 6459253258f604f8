"""Reading and comparing short texts.

`templates` parses sentences with slots. `words` finds a value in a text, `dates` and `numbers` read the ways in which
people write those, and `answers` brings an element's text to one spelling. `date_formats` writes a date as a site
does, and `locales` says what a site's languages settle.

`comparing` matches an answer with the expected one. It rests on `vocabulary`, on `tokens`, which reads values by type,
and on `statements`, which finds hedges and denials. `asked_values` picks the value that a query asks for out of a
longer text, and `refusals` recognises "it cannot be done".
"""
