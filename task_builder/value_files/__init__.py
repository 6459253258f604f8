"""Reading the files that give an expansion its values.

`rows` is the way in: it tells the format, and types each value for its slot. `delimited`, `json_lines` and `workbook`
each read one format into a `table` of cells, and `cell_formats` shows a workbook's cells as a spreadsheet would.
"""
