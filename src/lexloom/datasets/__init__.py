"""Users' records: finding the files, their columns and their rows, and writing them back."""
