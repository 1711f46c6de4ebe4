"""Turns studies into jobs, and names each job by a hash of all that determines it."""
