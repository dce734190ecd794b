"""Conversions to and from pgmpy, pyAgrum, NetworkX and pandas."""
