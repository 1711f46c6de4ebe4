"""The two largest published datasets at their real sizes, as synthetic files in their formats.

No row repeats, and the classes can be learned. Each network trains for one epoch, with no search.
The jobs run one at a time.
"""

import json
from base64 import b64encode
from contextlib import chdir
from pathlib import Path

import numpy as np
import polars as pl
from common import NETREP, Bench, header, measure, row

from netrep.config.schema import load_config, user_config
from netrep.planning.plan import Plan
from netrep.running.cluster import Cluster
from netrep.running.partitions import ClusterSettings
from netrep.running.status import size_of
from netrep.store.records import read_record

ROWS = {"cse-cic-ids2018": 16_233_000, "iscx2012": 2_072_000}
NETWORKS = {"cse-cic-ids2018": "dca", "iscx2012": "cnn"}
QUICK = ["qda", "elm-mlp", "elm-rbf"]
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
                "totalDestinationPackets": got,
                "sourcePayloadAsBase64": b64encode(payload).decode(),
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
    (bench.folder / "netrep.yaml").write_text(json.dumps({"studies": studies}))
    whole = measure(*NETREP, "run", "--cores", 1, cwd=bench.folder)
    with chdir(bench.folder):
        tell()
    row("The whole run, by the clock", whole.seconds, "", whole.gb, "", "")


def tell() -> None:
    """Print a row for each kind of job: the most that one used and would ask of Slurm, and the
    disk of all together.
    """
    plan, jobs = Plan(load_config(user_config(None))), []
    for name in plan.config.run:
        plan.study(name)
    cluster = Cluster(ClusterSettings(**plan.config.cluster.model_dump()), plan.jobs)
    for job in plan.jobs.values():
        record, (megabytes, minutes) = read_record(job.folder), cluster.first_request(job)
        about = record.about
        source = about.dataset or Path(record.settings.file).parent.name
        methods = (f"`{name}`" for name in (about.representation, about.classifier) if name)
        name = " ".join([f"{source}: {job.stage}", *methods])
        memory = record.peak_megabytes / 1e3, megabytes / 1e3
        jobs.append(
            (name, record.cpu_seconds, 60 * minutes, *memory, size_of(Path(job.folder)) / 1e9)
        )
    columns = "Jobs", "CPU seconds", "Seconds asked", "Peak GB", "GB asked", "Disk, GB"
    header(*columns)
    kinds = pl.DataFrame(jobs, columns, orient="row").group_by("Jobs", maintain_order=True)
    for cells in kinds.agg(pl.max(*columns[1:-1]), pl.sum(columns[-1])).iter_rows():
        row(*cells)
