"""The streamed browser. A worker's socket `link` joins a `session`, which waits for one of the `seats` and opens a
`scene` there. `controls` turns messages into input, `screen` turns the page into messages, and `picking`
finds answers."""
