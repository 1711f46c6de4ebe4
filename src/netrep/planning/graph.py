"""The planned jobs. A job's folder is named by all that determines it, so studies share work."""

import re
from collections.abc import Sequence
from pathlib import Path

from pydantic import JsonValue

from netrep.methods.syntax import digest
from netrep.planning.fingerprint import code_of
from netrep.planning.job import Job, Needs
from netrep.planning.lineage import FILE_FIELDS, lineage_of
from netrep.store.checksums import Checksums
from netrep.store.layout import CHECKSUMS, FOLDERS, WILDCARDS, WORK
from netrep.store.records import FORMAT
from netrep.store.settings import About, JobSettings


class Graph:
    def __init__(self) -> None:
        self.jobs: dict[str, Job] = {}
        self.checksums = Checksums(CHECKSUMS)

    def add(
        self,
        stage: str,
        name: str,
        call: str,
        settings: JobSettings,
        parents: dict[str, list[str]] | None = None,
        inputs: dict[str, str] | None = None,
        about: About | None = None,
        uses: Sequence[str] = (),
        needs: Needs | None = None,
    ) -> str:
        """Plan a job, and return its folder. Only the parents listed in `settings` affect the hash.

        `uses` are the entries whose code the job runs, though no import of `call` says so.
        """
        modules = [entry.rpartition(":")[0] for entry in [call, *uses]]
        code, inputs, about = code_of(*modules), inputs or {}, about or About()
        fields = settings.model_dump(mode="json")
        # A source file counts by its name and its contents, so the data may lie anywhere.
        files = {path: f"{Path(path).name} {checksum}" for path, checksum in inputs.items()}
        fields |= {key: _with_files(fields[key], files) for key in fields.keys() & FILE_FIELDS}

        names = about.model_dump() | {"source": name, "method": name}
        wildcards = {key: _as_folder_name(names[key]) for key in WILDCARDS[stage]}
        path = "/".join(wildcards.values())
        wildcards["hash"] = digest([FORMAT, call, fields, code])
        folder = f"{FOLDERS[stage]}/{path}-{wildcards['hash']}"
        if folder not in self.jobs:
            # A longer search goes on from a shorter one's trials, so the two share their work.
            lasting = digest([FORMAT, call, fields | {"trials": None}, code])
            parents = parents or {}
            above = [self.jobs[one].lineage for folders in parents.values() for one in folders]
            self.jobs[folder] = Job(
                stage=stage,
                wildcards=wildcards,
                folder=folder,
                work=f"{WORK}/{stage}/{_as_folder_name(name)}-{lasting}",
                call=call,
                settings=settings,
                named_parents=parents,
                inputs=inputs,
                modules=modules,
                code=code,
                about=about,
                needs=needs or Needs(),
                lineage=lineage_of(stage, name, fields, code, above),
            )
        return folder


def _with_files(value: JsonValue, files: dict[str, str]) -> JsonValue:
    if isinstance(value, list):
        return [_with_files(item, files) for item in value]
    return files.get(str(value), value)


def _as_folder_name(name: str) -> str:
    return re.sub(r"[^\w+.-]+", "_", name)[:80].lstrip(".") or "_"
