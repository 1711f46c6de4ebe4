"""The two largest published datasets at their real sizes, as synthetic files in their formats.

No row repeats, and the classes can be learned. Each network trains for one epoch, with no search.
"""

from base64 import b64encode
from pathlib import Path

import numpy as np
import polars as pl
from common import Bench, header, row, run_config

from netrep.config.schema import load_config
from netrep.running.status import size_of
from netrep.store.layout import FOLDERS
from netrep.store.records import finished_below, read_record

ROWS = {"cse-cic-ids2018": 16_233_000, "iscx2012": 2_072_000}
NETWORKS = {"cse-cic-ids2018": "dca", "iscx2012": "cnn"}
QUICK = ["qda", "naive-bayes", "elm-mlp"]
BLOCK = 200_000


def write_2018(path: Path, rows: int, day: int) -> None:
    """Write 80 columns of about 400 bytes a row. A sixth of the flows are attacks."""
    random, attack = np.random.default_rng(day), ["Bot", "DoS attacks-Hulk"][day % 2]
    with path.open("wb") as file:
        for start in range(0, rows, BLOCK):
            count = min(BLOCK, rows - start)
            is_attack = random.random(count) < 1 / 6
            seconds = (
                1_518_600_000 + 86_400 * day + np.arange(start, start + count) * 28_800 // rows
            )
            time = pl.from_epoch(pl.Series(seconds)).dt.to_string("%d/%m/%Y %I:%M:%S")
            columns = {"Dst Port": random.choice([53, 80, 443], count), "Protocol": 6}
            columns["Timestamp"] = time
            for number in range(76):
                logarithm = 3 * random.standard_normal(count, np.float32) + 6
                values = np.exp(logarithm + 2 * is_attack * (number < 20), dtype=float)
                values *= random.random(count, np.float32) < 0.55
                columns[f"Stat {number}"] = values.astype(int) if number % 3 else values.round(5)
            label = pl.when(pl.Series(is_attack)).then(pl.lit(attack)).otherwise(pl.lit("Benign"))
            pl.DataFrame(columns).with_columns(Label=label).write_csv(
                file, include_header=not start
            )


def write_iscx(path: Path, rows: int, day: int) -> None:
    """Write flows with up to 400 bytes of payload. One in thirty is an attack."""
    random = np.random.default_rng(day)
    numbers = random.integers(400, size=(rows, 3)).tolist()
    times = np.datetime64("2010-06-12T00:00:00") + 86_400 * day + np.arange(rows) * 86_000 // rows
    with path.open("w") as file:
        file.write("<dataroot>\n")
        for at, (time, (size, sent, got)) in enumerate(
            zip(times.astype(str), numbers, strict=True)
        ):
            is_attack = at % 30 == 0
            payload = (b"POST " if is_attack else b"GET ") + random.bytes(size)
            fields = {
                "appName": "HTTPWeb", "totalSourceBytes": size + 300 * is_attack,
                "totalDestinationBytes": 9 * got, "totalSourcePackets": sent,
                "totalDestinationPackets": got, "sourcePayloadAsBase64": b64encode(payload).decode(),
                "direction": "L2R", "protocolName": "tcp_ip", "source": f"10.0.0.{at % 199}",
                "sourcePort": 1024 + at % 60_000, "destination": "192.0.2.1", "destinationPort": 80,
                "startDateTime": time, "stopDateTime": time,
                "Tag": "Attack" if is_attack else "Normal",
            }  # fmt: skip
            file.write(f"<Flow>{''.join(f'<{k}>{v}</{k}>' for k, v in fields.items())}</Flow>\n")
        file.write("</dataroot>\n")


def main(bench: Bench) -> None:
    shipped, studies = load_config({}), {}
    for name, write in ("cse-cic-ids2018", write_2018), ("iscx2012", write_iscx):
        files = shipped.datasets[name].files
        for day, file in enumerate(files):
            path = Path(file.format(data_dir=bench.folder / "data"))
            path.parent.mkdir(parents=True, exist_ok=True)
            write(path, bench.size(ROWS[name] // len(files)), day)
        methods = {"representations": ["handcrafted", NETWORKS[name]], "classifiers": QUICK}
        studies[name] = {"datasets": name, "epochs": 1, "trials": 0, **methods}
    whole = run_config(bench.folder, {"studies": studies})
    tell(bench.folder)
    row("The whole run, with the reports and MLflow", whole.cpu, whole.gb, "")


def tell(folder: Path) -> None:
    """Print a row for each kind of job: the sum of their times and sizes, and the most memory."""
    jobs = []
    for stage, place in FOLDERS.items():
        for path in finished_below(folder / place):
            record = read_record(path)
            about = record.about
            source = about.dataset or Path(record.settings.file).parent.name
            methods = (f"`{name}`" for name in (about.representation, about.classifier) if name)
            name = " ".join([f"{source}: {stage}", *methods])
            jobs.append(
                (name, record.cpu_seconds, record.peak_megabytes / 1e3, size_of(path) / 1e9)
            )
    table = pl.DataFrame(jobs, ["job", "cpu", "peak", "disk"], orient="row")
    header("Jobs", "CPU seconds", "Peak GB", "Disk, GB")
    totals = pl.sum("cpu"), pl.max("peak"), pl.sum("disk")
    for cells in table.group_by("job", maintain_order=True).agg(*totals).iter_rows():
        row(*cells)
