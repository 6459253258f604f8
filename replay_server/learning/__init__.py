"""Learning a site's noise, tokens and hidden writes from its recording, offline.

`learning` runs the rest and stores the result. `tokens` and `hidden_writes` need only the recording. `calibration`
repeats a demonstration in a browser, against a `calibration_episode`. `noise` decides from those runs which fields
are noise, `traffic_noise` does so for requests that followed no step, and `noise_patterns` describes their values.
"""
