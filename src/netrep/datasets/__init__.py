"""A reader for each format of table, the names of classes, and the demo's generator."""
