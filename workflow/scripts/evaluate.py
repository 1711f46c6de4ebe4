from netrep.report.build import write_study
from netrep.workflow import one_line

with one_line():
    write_study(snakemake.params.study)
