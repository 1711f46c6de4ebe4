"""What lies in `results/`: its paths, its typed records, and files that are whole or absent."""
