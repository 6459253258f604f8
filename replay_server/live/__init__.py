"""All that talks to a live site. No other folder of this package may connect out."""
