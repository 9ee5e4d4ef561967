"""Tasks spread over local workers or a Dask cluster."""
