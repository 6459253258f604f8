"""Learning a site's noise, its tokens and what each request changes, from its recording and offline.

`learning` runs the rest and stores the result. `tokens` and `hidden_writes` need only the recording. So does `effects`,
which weighs what witnesses showed against the `sightings` of each request and the `reports` that pages send by
themselves, and knows the POSTs that load `views`. `calibration` repeats a demonstration in a browser, against a
`calibration_episode`. `noise` decides from those runs which fields are noise, `traffic_noise` does so for requests
that followed no step, and `noise_patterns` describes their values.
"""
