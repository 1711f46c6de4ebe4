"""For notebooks: what the commands do, with data frames for results."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from netrep.config.base import Flows, validate
from netrep.config.schema import load_config, user_config
from netrep.errors import NetrepError as NetrepError
from netrep.io.sources import Paths, named_files
from netrep.store.layout import CONFIG, STUDIES


def run(
    *studies: str,
    config: dict[str, Any] | str | PathLike[str] | None = None,
    options: Sequence[str] = (),
) -> pl.DataFrame:
    """Runs studies in the current folder, and returns their metrics. `options` are Snakemake's."""
    settings = config if isinstance(config, dict) else user_config(Path(config) if config else None)
    names = list(studies) or load_config(settings).run
    # Here, so that it is there for a cluster's nodes too.
    with tempfile.NamedTemporaryFile("w", dir=".", prefix=".netrep-", suffix=".yaml") as file:
        yaml.safe_dump(settings, file, sort_keys=False)
        file.flush()
        command = [sys.executable, "-m", "netrep.cli", "run", *names, *options]
        with subprocess.Popen(
            [*command, "--configfile", file.name],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            assert process.stdout
            problems = []
            for line in process.stdout:
                print(line, end="")  # a notebook shows only what Python prints
                if line.startswith("netrep: "):
                    problems.append(line.removeprefix("netrep: "))
    if process.returncode:
        raise NetrepError("".join(problems).strip() or "The run failed; its output says why.")
    return pl.concat(
        [metrics(name).with_columns(study=pl.lit(name)) for name in names], how="diagonal_relaxed"
    )


def metrics(study: str) -> pl.DataFrame:
    """Return a study's metrics.csv, with the best model first."""
    if not (path := STUDIES / study / "metrics.csv").is_file():
        raise NetrepError(f"There is no {path}: run the study, or change folder.")
    names = dict.fromkeys(["dataset", "representation", "classifier", "test_set"], pl.String)
    return pl.read_csv(path, schema_overrides=names, infer_schema_length=None, glob=False)


def flows(captures: Paths, continuous: bool = False, **settings: float) -> pl.DataFrame:
    """Meter captures into a table with a row for each flow.

    `settings` are `idle`, `active` and `payload_bytes`.
    """
    from netrep.capture.meter import Summaries, meter, need_packets

    checked = validate(Flows, settings, "In the arguments").model_dump()
    summaries: Summaries = {}
    table = pl.concat(meter(named_files(captures), summaries, continuous=continuous, **checked))
    need_packets(summaries)
    return table


def init(
    source: str | PathLike[str],
    output: str | PathLike[str] = CONFIG,
    label: str | None = None,
    normal: str | Sequence[str] = (),
    no_labels: bool = False,
) -> str:
    """Writes a config for a folder of captures or a table, and returns what it found."""
    from netrep.starter.config_file import write_config

    patterns = [normal] if isinstance(normal, str) else normal
    return write_config(Path(source), Path(output), label, patterns, no_labels)
