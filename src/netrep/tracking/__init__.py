"""Publishes finished models, networks and trials to MLflow.

Jobs only write files. One writer follows them, because SQLite is not safe for many writers on a
cluster's file system, and a server that is down must not cost a training run.
"""
