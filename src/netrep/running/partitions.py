"""Asks Slurm, on the login node, which partitions a run may use and what they allow."""

import re
import subprocess

from netrep.errors import NetrepError, suggest
from netrep.store.settings import Stored


class ClusterSettings(Stored):
    account: str | None
    qos: str | None
    partition: str | None
    gpu_partition: str | None
    gpus: bool
    max_hours: float
    max_gigabytes: float | None


class Partition(Stored):
    """The most that one of its nodes has. Several partitions together have the least of each."""

    name: str
    is_default: bool = False
    has_gpus: bool = False
    megabytes: int = 0
    minutes: float = 0
    cores: int = 0


class Partitions(Stored):
    usual: Partition
    for_gpus: Partition | None


def choose(settings: ClusterSettings) -> Partitions:
    """Take the partitions that the user names; else the first visible ones that admit the user."""
    visible = sorted(_listed().values(), key=lambda partition: not partition.is_default)
    if settings.partition:
        usual = _named(settings.partition, "partition")
    elif visible:
        usual = next((one for one in visible if _admits(one, settings)), visible[0])
    else:
        raise NetrepError("Slurm shows no partition that is up: name one, or try again later.")
    if not settings.gpus:
        return Partitions(usual=usual, for_gpus=None)
    if settings.gpu_partition:
        return Partitions(usual=usual, for_gpus=_named(settings.gpu_partition, "gpu_partition"))
    with_gpus = (one for one in (usual, *visible) if one.has_gpus)
    admitting = (one for one in with_gpus if _admits(one, settings, "--gpus=1"))
    return Partitions(usual=usual, for_gpus=next(admitting, None))


def _named(names: str, setting: str) -> Partition:
    known, asked = _listed("--all"), names.replace(",", " ").split()
    if unknown := [name for name in asked if name not in known]:
        hint = suggest(unknown[0], known)
        raise NetrepError(f"cluster.{setting}: Slurm has no '{unknown[0]}'; {hint}")
    found = [known[name] for name in asked]
    return Partition(
        name=",".join(asked),
        has_gpus=any(one.has_gpus for one in found),
        megabytes=min(one.megabytes for one in found),
        minutes=min(one.minutes for one in found),
        cores=min(one.cores for one in found),
    )


def _admits(partition: Partition, settings: ClusterSettings, *options: str) -> bool:
    """Ask Slurm whether it would take a small job there. `sinfo` does not say who may submit."""
    given = {"partition": partition.name, "account": settings.account, "qos": settings.qos}
    command = ["sbatch", "--test-only", "--time=10", "--mem=1000", "--wrap=true", *options]
    command += [f"--{option}={value}" for option, value in given.items() if value]
    return subprocess.run(command, capture_output=True).returncode == 0


def _listed(*options: str) -> dict[str, Partition]:
    """Return the partitions that are up."""
    command = ["sinfo", "--noheader", "--exact", "--format=%P|%a|%G|%m|%l|%c", *options]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        raise NetrepError("`sinfo` does not answer: run this on a Slurm login node.") from None
    found: dict[str, Partition] = {}
    for line in listing.splitlines():
        marked, state, gres, megabytes, limit, cores = line.split("|")
        if state == "up":
            name = marked.removesuffix("*")
            one = found.setdefault(name, Partition(name=name, is_default=marked != name))
            one.has_gpus |= "gpu" in gres
            one.megabytes = max(one.megabytes, int(megabytes.rstrip("+")))
            one.cores = max(one.cores, int(cores.rstrip("+")))
            one.minutes = _minutes(limit)
    return found


def _minutes(limit: str) -> float:
    """Return the minutes of a limit that is written [[days-]hours:]minutes:seconds."""
    numbers = [int(number) for number in re.findall(r"\d+", limit)]
    units = [0, 1, 60, 1440]
    return sum(n * unit for n, unit in zip(numbers[::-1], units, strict=False)) or float("inf")
