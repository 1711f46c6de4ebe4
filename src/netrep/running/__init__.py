"""Runs the planned jobs under Snakemake, and tells the user how they fare."""
