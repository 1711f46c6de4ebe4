"""Reads and writes files of any content: archives, delimited text and Parquet."""
