# A dataset has one split for each task, protocol and fold, and each split has its audit.


rule split:
    """Choose a dataset's features, and divide its flows into training, validation and test."""
    input:
        flows=netrep.parents("flows"),
        labels=netrep.parents("labels"),
    output:
        split=directory("results/splits/{dataset}-{hash}"),
    log:
        "results/logs/splits/{dataset}-{hash}.log",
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
        "../scripts/split.py"


rule audit:
    """Look for duplicates and shortcuts that would make a split's scores too good."""
    input:
        split=netrep.parents("split"),
    output:
        audit=directory("results/audits/{dataset}-{hash}"),
    log:
        "results/logs/audits/{dataset}-{hash}.log",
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
        "../scripts/audit.py"
