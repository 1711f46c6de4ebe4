"""The demo's 60 models with and without the fork server, by the clock and on all cores.

Without it, each rule's script does its job in its own process, and so makes its own imports.
"""

import shutil

from common import ROOT, Bench, header, measure, row

IN_OWN_PROCESS = """
from pkgutil import resolve_name
from netrep.running import scripts
scripts.call = lambda address, function, arguments, *_: resolve_name(function)(*arguments) or True
"""


def main(bench: Bench) -> None:
    header("Jobs start", "Seconds", "Peak GB")
    for name, preamble in ("As forks", ""), ("In their scripts' processes", IN_OWN_PROCESS):
        project = bench.folder / name.replace("'", "")
        for folder in "workflow", "profiles", "config", "envs":
            shutil.copytree(ROOT / folder, project / folder)
        shutil.copy(ROOT / "Snakefile", project)
        for script in project.glob("workflow/scripts/*.py"):
            script.write_text(preamble + script.read_text())
        cost = measure("-m", "snakemake", "demo", "--cores", "all", cwd=project)
        row(name, cost.seconds, cost.gb)
