"""The `netrep` command. Each subcommand imports what it needs, so that the others start fast."""

import getpass
import logging
import os
import select
import socket
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from netrep.errors import NetrepError, some
from netrep.progress import line_start
from netrep.running.garbage import reduce_gc
from netrep.store.layout import CONFIG, FOLDERS, MLFLOW, STUDIES, WORK
from netrep.version import __version__

if TYPE_CHECKING:
    from netrep.config.schema import Config

app = typer.Typer(
    help="Find which representation of network traffic, with which classifier, detects attacks.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print local variables, and so payloads
)
ConfigFile = Annotated[
    Path | None, typer.Option("--configfile", help="Your settings; by default, netrep.yaml.")
]
Continuous = Annotated[
    bool, typer.Option("--continuous", help="The captures are one rotated recording.")
]
ModelPath = Annotated[
    Path, typer.Argument(help="A study's best/<dataset>, a model's folder, or an export.")
]
Budget = Annotated[
    float | None,
    typer.Option(min=0, max=1, help="The share of normal flows that may raise alarms."),
]
AlarmsADay = Annotated[float | None, typer.Option(min=0, help="The same, in false alarms a day.")]
MLFLOW_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # saves a dozen processes
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",  # or a server that is down blocks for minutes
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"netrep {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    options_metavar="[STUDY]... [OPTIONS] [SNAKEMAKE'S OPTIONS]",
)
def run(context: typer.Context, configfile: ConfigFile = None) -> None:
    """Run the named studies, or those under `run:`, in this folder."""
    from itertools import pairwise, takewhile

    from netrep.config.schema import shipped_root

    config, options = _config(configfile), context.args
    configfile = configfile or (CONFIG if CONFIG.is_file() else None)
    if "--config" not in options and "-C" not in options:
        for name in takewhile(lambda word: not word.startswith("-"), options):
            if "/" not in name:
                config.study(name)
    if not any(word.startswith(("--cores", "-c", "--jobs", "-j", "--profile")) for word in options):
        options += ["--cores", "all"]
    options = [word for option in options for word in _parted(option)]
    for at, (option, name) in enumerate(pairwise(options), 1):
        shipped = shipped_root() / "profiles" / name
        if option == "--profile" and not Path(name).exists() and shipped.is_dir():
            options[at] = str(shipped)
    if configfile:  # last, or Snakemake would read the studies' names as more files
        options += ["--configfile", str(configfile)]
    _become("snakemake", "--snakefile", str(shipped_root() / "Snakefile"), *options)


@app.command()
def status(
    studies: Annotated[
        list[str] | None, typer.Argument(help="By default, all that have run.")
    ] = None,
    configfile: ConfigFile = None,
) -> None:
    """Show which models are done, running, waiting and failed, and the disk in use."""
    from netrep.planning.plan import Plan
    from netrep.running.status import status_lines

    has_own_config = bool(configfile) or CONFIG.is_file()
    for line in status_lines(Plan(_config(configfile)), studies or [], has_own_config):
        print(line)


@app.command()
def clean(
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Only list it.")] = False,
    configfile: ConfigFile = None,
) -> None:
    """Remove the results that no study uses any more."""
    from netrep.planning.plan import Plan
    from netrep.running.clean import clean

    for line in clean(Plan(_config(configfile)), dry_run):
        print(line)


@app.command()
def flows(
    captures: Annotated[list[Path], typer.Argument(help="pcap or pcapng, packed or not.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The Parquet file to write.")],
    idle: Annotated[float | None, typer.Option(help="Seconds of silence that end a flow.")] = None,
    active: Annotated[
        float | None, typer.Option(help="Seconds after which a flow is cut; 0 for never.")
    ] = None,
    payload_bytes: Annotated[int | None, typer.Option(help="Bytes kept of each payload.")] = None,
    continuous: Continuous = False,
) -> None:
    """Meter captures into a table with a row for each flow."""
    from netrep.config.base import Flows, validate
    from netrep.io.sources import named_files
    from netrep.store.files import atomic

    given = {"idle": idle, "active": active, "payload_bytes": payload_bytes}
    given = {key: value for key, value in given.items() if value is not None}
    settings = validate(Flows, given, "In the options").model_dump()
    if output.suffix.lower() != ".parquet" or output.is_dir():
        raise NetrepError(f"The output is a Parquet file: name it {output.stem}.parquet.")
    files = named_files(captures)

    from netrep.capture.features import columns
    from netrep.capture.meter import write_flows
    from netrep.io.overwriting import check_replaceable

    check_replaceable(output, files, lambda names: names == columns())
    with atomic(output) as draft:
        counts = write_flows(files, draft, continuous=continuous, **settings)
    print(f"{output}: {counts['rows']:,} flows from {counts['packets']:,} packets")
    if skipped := counts["in_no_flow"]:
        print("In no flow: " + some(f"{count:,} {reason}" for reason, count in skipped.items()))


@app.command()
def score(
    model: ModelPath,
    inputs: Annotated[list[Path], typer.Argument(help="Captures, or tables.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .csv, .parquet or .jsonl file.")
    ],
    incidents: Annotated[Path | None, typer.Option(help="Also write all incidents there.")] = None,
    alarm_budget: Budget = None,
    alarms_a_day: AlarmsADay = None,
    continuous: Continuous = False,
    trust: Annotated[
        list[str] | None, typer.Option(help="The file or package of a method of your own.")
    ] = None,
    allow_changed_code: Annotated[
        bool,
        typer.Option("--allow-changed-code", help="Trust files that were edited since training."),
    ] = False,
) -> None:
    """Score new traffic with a model: a prediction for each flow, and a reason for each alarm."""
    from netrep.scoring.model import Model
    from netrep.scoring.output import check_output, write_scores, writing

    loaded = Model(model, trust or [], alarm_budget, alarms_a_day, allow_changed_code)
    reader = loaded.reader(inputs, continuous)
    check_output(output, list(map(Path, reader.files)))
    if incidents:
        if incidents.resolve() == output.resolve():
            raise NetrepError("The incidents need a file of their own: change --incidents.")
        check_output(incidents, list(map(Path, reader.files)))
    summary = write_scores(loaded, reader, output)
    print(f"{output}: " + "\n".join(summary.lines()))
    if incidents:
        if summary.incidents is None:
            raise NetrepError(
                "Incidents need alarms with addresses and times, and these lack some."
            )
        with writing(incidents) as write:
            write(summary.incidents)


@app.command()
def export(
    model: ModelPath,
    output: Annotated[Path, typer.Option("--output", "-o", help="The .netrep file to write.")],
    alarm_budget: Budget = None,
    alarms_a_day: AlarmsADay = None,
) -> None:
    """Pack a model into one file, to score with on another machine."""
    from netrep.scoring.model import Model

    if output.suffix != ".netrep" or output.is_dir():
        raise NetrepError(f"An export's name ends in .netrep: name it {output.stem}.netrep.")
    Model(model, (), alarm_budget, alarms_a_day).export(output)
    print(f"{output}: {output.stat().st_size / 1e6:.1f} MB")


@app.command()
def init(
    source: Annotated[Path, typer.Argument(help="A folder of captures or tables, or one file.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The config to write.")] = CONFIG,
    label: Annotated[
        str | None, typer.Option(help="A table's column of classes, or the folder of one class.")
    ] = None,
    normal: Annotated[
        list[str] | None, typer.Option(help="A class that is no attack; it may hold a *.")
    ] = None,
    no_labels: Annotated[
        bool, typer.Option("--no-labels", help="Take all of the traffic as normal.")
    ] = False,
) -> None:
    """Write a working config for your own traffic."""
    from shlex import quote

    from netrep.starter.config_file import write_config

    print(f"{output}: {write_config(source, output, label, normal or [], no_labels)}")
    option = f" --configfile {quote(str(output))}" if output != CONFIG else ""
    print(f"Next: netrep run{option}")


@app.command("list")
def list_names(configfile: ConfigFile = None) -> None:
    """List the methods, datasets and studies."""
    config = _config(configfile)
    catalog = config.catalog()
    sections = {
        title: {name: method.summary for name, method in catalog.items() if method.kind in kinds}
        for title, kinds in {
            "Representations": ["representation"],
            "Classifiers": ["classifier", "committee"],
            "Networks, as either": ["network"],
            "Your own": ["own"],
        }.items()
    }
    sections["Datasets"] = {
        name: "Synthetic traffic" if data.format == "demo" else some(data.files, 2)
        for name, data in config.datasets.items()
    }
    sections["Studies"] = {
        name: f"{len(study.representations)} x {len(study.classifiers)} methods on "
        f"{some(study.datasets)}; {study.task}, {study.protocol}"
        + (" (runs by default)" if name in config.run else "")
        for name, study in config.studies.items()
    }
    for title, entries in sections.items():
        print(title, end="\n" if entries else ": none\n")
        for name, summary in entries.items():
            print(f"  {name:<24} {summary.replace('{data_dir}', config.data_dir)}")


@app.command()
def publish(follow: Annotated[bool, typer.Option(hidden=True)] = False) -> None:
    """Bring MLflow up to date with the results in this folder."""
    for name, value in MLFLOW_DEFAULTS.items():
        os.environ.setdefault(name, value)
    from netrep.tracking import publisher

    if follow:
        _follow()
    runs = publisher.publish()
    where = "the server at MLFLOW_TRACKING_URI" if _has_server() else f"{MLFLOW}; see `netrep ui`"
    searches = f", with {runs['searches']} searches" if runs["searches"] else ""
    print(
        f"MLflow has {runs['models']} models and {runs['networks']} networks{searches}, in {where}"
    )


@app.command()
def ui(port: Annotated[int, typer.Option(min=1, max=65535)] = 5000) -> None:
    """Open MLflow on this machine's loopback address."""
    if _has_server():
        raise NetrepError("Runs go to the server at MLFLOW_TRACKING_URI: open that, or unset it.")
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise NetrepError(f"Cannot use port {port} ({error.strerror}): change --port.") from None
    publish()
    from netrep.tracking.publisher import ranking_page

    tunnel = f"ssh -L {port}:127.0.0.1:{port} {getpass.getuser()}@{socket.gethostname()}"
    print(f"If this is a login node, first run on your own machine: {tunnel}")
    print(f"Open http://127.0.0.1:{port}{ranking_page()}\nStop with Ctrl-C.", flush=True)
    store = ["--backend-store-uri", f"sqlite:///{MLFLOW}", "--no-serve-artifacts"]
    store += ["--default-artifact-root", str(MLFLOW.with_name("artifacts"))]
    quiet = ["--workers=1", "--uvicorn-opts=--log-level=warning"]  # or requests bury the address
    _become("mlflow", "server", *store, "--host=127.0.0.1", f"--port={port}", *quiet)


def _follow() -> None:
    """Publishes new results until standard input closes. The last pass reports any problem."""
    from contextlib import suppress

    from netrep.store.records import finished_below
    from netrep.tracking import publisher

    published = None
    while not select.select([sys.stdin], [], [], 15)[0]:
        found = {*STUDIES.glob("*/[!.]*"), *WORK.glob("search/*/[!.]*")}
        for stage in "represent", "classify":
            found.update(finished_below(Path(FOLDERS[stage])))
        if found != published:
            with suppress(NetrepError, OSError):  # a job may replace a folder meanwhile
                publisher.publish()
                published = found


def _parted(option: str) -> list[str]:
    return option.split("=", 1) if option.startswith("--profile=") else [option]


def _has_server() -> bool:
    return bool(os.environ.get("MLFLOW_TRACKING_URI"))


def _config(configfile: Path | None) -> "Config":
    from netrep.config.schema import load_config, user_config

    return load_config(user_config(configfile))


def _become(module: str, *arguments: str) -> NoReturn:
    """Replace this process by another program, which then gets Ctrl-C and sets the exit status."""
    os.execv(sys.executable, [sys.executable, "-m", module, *arguments])


def main() -> None:
    reduce_gc()
    logging.basicConfig(format=line_start() + "%(message)s")
    logging.getLogger("netrep").setLevel(logging.INFO)
    try:
        app(prog_name="netrep")
    except (NetrepError, OSError) as error:
        sys.exit(f"netrep: {error}")


if __name__ == "__main__":
    main()
