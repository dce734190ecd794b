"""Plots, drawings and the HTML that notebooks show."""
