"""The MLflow store in `results/`: it is made, upgraded and moved without the user's help."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from mlflow import MlflowClient
from mlflow.store.db import utils as schemas
from sqlalchemy import NullPool, create_engine

from netrep.errors import NetrepError
from netrep.progress import log
from netrep.store.files import atomic, remove_drafts
from netrep.store.layout import ARTIFACTS, MLFLOW


def address() -> str:
    """Return the store's address, once it is ready for the installed MLflow."""
    remove_drafts(MLFLOW.parent, MLFLOW.name)
    if not MLFLOW.is_file():
        # It gets its name only when it is whole, since MLflow cannot finish a half-made one.
        with atomic(MLFLOW) as draft:
            MlflowClient(f"sqlite:///{draft}")
    _upgrade()
    _follow_move()
    return f"sqlite:///{MLFLOW}"


def _upgrade() -> None:
    """Upgrade an older MLflow's store. That happens in a copy, and the old file stays beside it."""
    with closing(sqlite3.connect(MLFLOW)) as store:
        (version,) = store.execute("SELECT version_num FROM alembic_version").fetchone()
        if version == schemas._get_latest_schema_revision():
            return
        backup = MLFLOW.with_name(f"mlflow-before-{time.strftime('%Y%m%d-%H%M%S')}.db")
        with atomic(MLFLOW) as draft:
            _copy(store, draft)
            try:
                schemas._upgrade_db(create_engine(f"sqlite:///{draft}", poolclass=NullPool))
            except Exception as error:  # alembic has no base class for its own
                raise NetrepError(
                    f"This MLflow cannot upgrade {MLFLOW} ({error}). It is unchanged; if a newer "
                    "MLflow wrote it, install that one."
                ) from None
            with atomic(backup) as copy:
                _copy(store, copy)
    log.warning(f"{MLFLOW} was upgraded for this version of MLflow; the old one is {backup}")


def _copy(store: sqlite3.Connection, path: Path) -> None:
    with closing(sqlite3.connect(path)) as copy:
        store.backup(copy)


def _follow_move() -> None:
    """Correct the artifacts' paths, which MLflow stores as absolute, if the folder has moved."""
    with closing(sqlite3.connect(MLFLOW)) as store, store:
        for table, column in ("experiments", "artifact_location"), ("runs", "artifact_uri"):
            tail = f"substr({column}, instr({column}, :mark))"
            store.execute(
                f"UPDATE {table} SET {column} = :here || {tail} "
                f"WHERE instr({column}, :mark) AND {column} != :here || {tail}",
                {"here": Path.cwd().as_uri(), "mark": f"/{ARTIFACTS}/netrep-"},
            )
