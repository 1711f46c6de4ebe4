"""`netrep init`: it looks at a folder or a table, and writes a config for it."""
