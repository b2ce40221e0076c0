"""From a table to a risk model's measurements, with notes on what could not be used.

`_measurements` does the reading, and calls on the other files for one kind of column each.
"""
