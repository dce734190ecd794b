"""Spreads tasks over the workers of an executor or a Dask cluster."""
