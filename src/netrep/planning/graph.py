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
from netrep.store.settings import About, JobSettings, Stored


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
        work: str | None = None,
    ) -> str:
        """Plan a job, and return its folder. Only the parents listed in `settings` affect the hash.

        `uses` are the entries whose code the job runs, though no import of `call` says so. `work`
        is a folder from `shared_work`; without it, the job has one of its own.
        """
        modules = _modules([call, *uses])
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
            parents = parents or {}
            above = [self.jobs[one].lineage for folders in parents.values() for one in folders]
            self.jobs[folder] = Job(
                stage=stage,
                wildcards=wildcards,
                folder=folder,
                work=work or f"{WORK}/{stage}/{Path(folder).name}",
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

    def shared_work(self, stage: str, name: str, settings: Stored, entries: Sequence[str]) -> str:
        """Return a work folder for all jobs that have these settings and this code in common."""
        named = digest([FORMAT, settings.model_dump(mode="json"), code_of(*_modules(entries))])
        return f"{WORK}/{stage}/{_as_folder_name(name)}-{named}"


def _modules(entries: Sequence[str]) -> list[str]:
    return [entry.rpartition(":")[0] for entry in entries]


def _with_files(value: JsonValue, files: dict[str, str]) -> JsonValue:
    if isinstance(value, list):
        return [_with_files(item, files) for item in value]
    return files.get(str(value), value)


def _as_folder_name(name: str) -> str:
    return re.sub(r"[^\w+.-]+", "_", name)[:80].lstrip(".") or "_"
