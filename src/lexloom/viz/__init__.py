"""Maps, curves and the report."""
