# Each study is a target: `snakemake demo --cores 2`, or `snakemake demo --profile slurm`.
#
# A study fans out over its datasets x representations x classifiers. Below results/:
#
#   flows/, labels/, tables/{source}-{hash}                 data.smk
#   splits/, audits/{dataset}-{hash}                        splits.smk
#   search_rounds/, searches/{dataset}/{method}-{hash}      representations.smk
#   representations/{dataset}/{representation}-{hash}       representations.smk
#   models/{dataset}/{representation}/{classifier}-{hash}   classifiers.smk
#   studies/{study}/metrics.csv, report.html, best/         evaluation.smk
#   logs/                                                   mirrors the above
#
# The hash covers all that determines a folder: its settings, its parents, its source files'
# contents and its code. So a job runs just when its folder is missing, and studies share work.
# `netrep` works out the hashes from the config, and gives each rule its parents and its job.

from netrep.running.workflow import Workflow

netrep = Workflow(config, workflow)


wildcard_constraints:
    hash="[0-9a-f]+",
    source="[^/]+",
    dataset="[^/]+",
    method="[^/]+",
    representation="[^/]+",
    classifier="[^/]+",
    study="[^/]+",


rule all:
    """Run the studies that the config lists under `run`."""
    input:
        lambda wildcards: netrep.targets(netrep.config.run),


include: "workflow/rules/data.smk"
include: "workflow/rules/splits.smk"
include: "workflow/rules/representations.smk"
include: "workflow/rules/classifiers.smk"
include: "workflow/rules/evaluation.smk"


onstart:
    netrep.start()


onsuccess:
    netrep.finish()


onerror:
    netrep.finish()
