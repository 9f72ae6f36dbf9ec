"""Format-independent tables of scores, with captions.

`study.cell_record.BREAKDOWNS` lists the record fields that have their own `by-NAME` tables.
"""
