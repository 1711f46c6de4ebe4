# Each study is a target: `snakemake demo --cores 2`, or `snakemake demo --profile slurm`.
#
#   results/studies/<study>/      metrics.csv and best/<dataset>
#   results/<stage>/<name>-<id>/  one job's output; the id is a hash of all that determines it
#   results/logs/                 mirrors the above
#   results/mlflow.db             the runs

from netrep.layout import FOLDERS, STUDIES, TABLES, log_of, replace_plan
from netrep.workflow import Workflow

netrep = Workflow(config, workflow)


wildcard_constraints:
    id="[^/]+",
    study="[^/]+",


rule all:
    input:
        lambda wildcards: netrep.targets(netrep.config.run, []),


include: "workflow/rules/jobs.smk"
include: "workflow/rules/studies.smk"


onstart:
    netrep.start()


onsuccess:
    netrep.finish()


onerror:
    netrep.finish()
