"""Choosing the recorded response for a request, or saying why there is none.

`matching` chooses, given an episode's `progress`. `negotiation` and `ranges` rule out responses that do not suit the
request's headers, and `unaffected_reads` lets in those from a state that differs harmlessly. `misses` explains.
"""
