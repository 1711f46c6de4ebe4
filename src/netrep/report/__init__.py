"""A study's report: one offline page, with its tables and figures also as files."""
