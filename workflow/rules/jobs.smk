# The jobs that netrep.plan lays out, from source files to models. netrep.cluster sizes them.


rule download:
    """Fetch a published file into data_dir, if it is not there. The output is only a marker."""
    output:
        temp(directory(FOLDERS["download"] + "/{id}")),
    log:
        log_of(FOLDERS["download"] + "/{id}"),
    localrule: True  # compute nodes may have no internet
    conda:
        netrep.environment
    run:
        netrep.run(output[0], threads, conda_env)


for stage in "generate meter label read split audit search represent classify".split():

    rule:
        name:
            stage
        input:
            netrep.parents(stage),
        output:
            directory(FOLDERS[stage] + "/{id}"),
        log:
            log_of(FOLDERS[stage] + "/{id}"),
        priority: netrep.priority(stage)
        group:
            netrep.group(stage)
        conda:
            netrep.environment
        threads: netrep.threads(stage)
        resources:
            **netrep.resources(stage),
        run:
            netrep.run(output[0], threads, conda_env)
