"""Files: datasets, the model file, vector formats and atomic writes."""
