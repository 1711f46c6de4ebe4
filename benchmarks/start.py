"""Commands with little to do: the median of five runs, by the clock.

The grid is the shipped one, finished with one epoch and one trial on 300 synthetic rows a file.
"""

from pathlib import Path
from statistics import median

from common import INTERFACES, NETREP, Bench, header, measure, row, run_config
from formats import WRITERS

from netrep.config.schema import load_config


def main(bench: Bench) -> None:
    shipped = load_config({})
    grid = shipped.study("grid").model_dump(exclude_unset=True) | {"epochs": 1, "trials": 1}
    for name in grid["datasets"]:
        dataset = shipped.datasets[name]
        files = dataset.files + [file for test in dataset.test.values() for file in test]
        for seed, file in enumerate(files):
            # Unpacked, which netrep takes for the packed file too.
            path = Path(file.format(data_dir=bench.folder / "data").removesuffix(".gz"))
            WRITERS[name](path, 300, seed)

    header("Command", "Seconds", "Peak GB")
    first = run_config(bench.folder, {"studies": {"grid": grid}})
    jobs = len(list(bench.folder.rglob("record.json")))
    row(f"The grid's {jobs} jobs, once", first.seconds, first.gb)
    commands = {f"{name}, with nothing to do": command for name, command in INTERFACES.items()}
    commands |= {f"`netrep {word}`": [*NETREP, word] for word in ("--help", "list", "publish")}
    for name, command in commands.items():
        costs = [measure(*command, cwd=bench.folder) for _ in range(5)]
        row(name, median(cost.seconds for cost in costs), max(cost.gb for cost in costs))
