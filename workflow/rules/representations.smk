# Each split fans out over the study's representations and seeds.


rule search:
    """Search a network's settings on validation rows. A network that is a classifier is
    searched on its representation.
    """
    input:
        split=netrep.parents("split"),
        representation=netrep.parents("representation"),
    output:
        search=directory("results/searches/{dataset}/{method}-{hash}"),
    log:
        "results/logs/searches/{dataset}/{method}-{hash}.log",
    priority: netrep.priority
    group:
        netrep.group
    conda:
        "../../envs/netrep.yaml"
    threads: netrep.threads
    resources:
        **netrep.resources,
    params:
        job=netrep.job,
    script:
        "../scripts/search.py"


rule represent:
    """Fit a representation on the training rows, and write a matrix for each part. One that is
    named `a+b` puts the matrices of its members side by side.
    """
    input:
        split=netrep.parents("split"),
        search=netrep.parents("search"),
        members=netrep.parents("members"),
    output:
        representation=directory("results/representations/{dataset}/{representation}-{hash}"),
    log:
        "results/logs/representations/{dataset}/{representation}-{hash}.log",
    priority: netrep.priority
    group:
        netrep.group
    conda:
        "../../envs/netrep.yaml"
    threads: netrep.threads
    resources:
        **netrep.resources,
    params:
        job=netrep.job,
    script:
        "../scripts/represent.py"
