# From source files to labelled flow tables. Datasets that have the same files share these jobs.


rule download:
    """Fetch a published file into data_dir. The output is only a marker, so that Snakemake can
    never delete the file itself.
    """
    output:
        marker=temp(directory("results/downloads/{source}-{hash}")),
    log:
        "results/logs/downloads/{source}-{hash}.log",
    localrule: True  # compute nodes may have no internet
    conda:
        "../../envs/netrep.yaml"
    params:
        job=netrep.job,
    script:
        "../scripts/download.py"


rule generate:
    """Write the demo's synthetic capture, and a label for each of its packets."""
    output:
        generated=directory("results/synthetic/{source}-{hash}"),
    log:
        "results/logs/synthetic/{source}-{hash}.log",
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
        "../scripts/generate.py"


rule meter:
    """Cut a bundle of captures into flows, each with its statistics and payload."""
    input:
        generated=netrep.parents("generated"),
    output:
        flows=directory("results/flows/{source}-{hash}"),
    log:
        "results/logs/flows/{source}-{hash}.log",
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
        "../scripts/meter.py"


rule label:
    """Give each metered flow its class: from its folder, its packets, rules or ISCX2012's XML."""
    input:
        flows=netrep.parents("flows"),
        xml=netrep.parents("xml"),
        generated=netrep.parents("generated"),
    output:
        labels=directory("results/labels/{source}-{hash}"),
    log:
        "results/logs/labels/{source}-{hash}.log",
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
        "../scripts/label.py"


rule read:
    """Read one table, published or your own, into a flow table with its labels."""
    input:
        download=netrep.parents("download"),
    output:
        flows=directory("results/tables/{source}-{hash}"),
    log:
        "results/logs/tables/{source}-{hash}.log",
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
        "../scripts/read.py"
