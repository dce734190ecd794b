"""Comparisons with peers. `python -m bench FAMILY` runs the module of that name, and `all` runs each."""
