"""Learning a site's noise, tokens and hidden writes from its recording, offline."""
