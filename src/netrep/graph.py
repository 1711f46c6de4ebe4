"""The planned jobs. A job's folder is named by all that determines it, so studies share work."""

import re
from collections.abc import Sequence
from typing import Any

from netrep.fingerprint import code_of
from netrep.jobs import Job
from netrep.layout import CHECKSUMS, FOLDERS, WORK
from netrep.records import FORMAT
from netrep.sources import Checksums
from netrep.syntax import digest


class Graph:
    def __init__(self) -> None:
        self.jobs: dict[str, Job] = {}
        self.checksums = Checksums(CHECKSUMS)

    def add(
        self,
        stage: str,
        name: str,
        call: str,
        settings: dict[str, Any],
        parents: Sequence[str] = (),
        inputs: dict[str, str] | None = None,
        about: dict[str, Any] | None = None,
        uses: Sequence[str] = (),
    ) -> str:
        """Returns the folder. A parent counts for its name by standing in `settings`."""
        modules = [entry.rpartition(":")[0] for entry in [call, *uses]]
        code, inputs = code_of(*modules), inputs or {}
        name = re.sub(r"[^\w+.-]+", "_", name)[:80].lstrip(".")
        folder = f"{FOLDERS[stage]}/{name}-{digest([FORMAT, call, settings, inputs, code])}"
        # A longer search goes on from a shorter one's trials.
        lasting = {key: value for key, value in settings.items() if key != "trials"}
        work = f"{WORK}/{stage}/{name}-{digest([FORMAT, call, lasting, inputs, code])}"
        self.jobs[folder] = Job(
            stage, folder, work, call, settings, list(parents), inputs, modules, code, about or {}
        )
        return folder
