"""Reading a person's or a script's input as a demonstration.

The `watcher` hears the page's reports and the browser's navigations, and stores each step with what the page showed
before it. `steps` joins reports into steps, and `edits` tells typed text from what a field already held.
"""
