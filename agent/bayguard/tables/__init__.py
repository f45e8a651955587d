"""Tables as people keep them, in CSV or a workbook. docs/tables.md has the rules."""
