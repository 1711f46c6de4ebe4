"""Packets to flows, payloads and statistics; labelling.

numba reloads a cached function unless its own file changed, so compiled code here uses only
functions and constants of its own file.
"""
