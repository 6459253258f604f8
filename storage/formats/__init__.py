"""Other tools' capture files. Each reader is a generator of exchanges; `reading` picks one by a file's content."""
