rule plan:
    """Say which models the study now has."""
    output:
        f"{STUDIES}/{{study}}/plan-{{id}}.json",
    log:
        log_of(f"{STUDIES}/{{study}}/plan-{{id}}"),
    priority: 2
    localrule: True
    params:
        study=lambda wildcards: netrep.study(wildcards.study),
    script:
        "../scripts/plan.py"


rule evaluate:
    """Turn the stored scores into metrics, and link the winners."""
    input:
        lambda wildcards: netrep.study_inputs(wildcards.study),
    output:
        f"{STUDIES}/{{study}}/metrics.csv",
        directory(f"{STUDIES}/{{study}}/best"),
    log:
        log_of(f"{STUDIES}/{{study}}/metrics"),
    localrule: True
    params:
        study=lambda wildcards: netrep.study(wildcards.study),
    script:
        "../scripts/evaluate.py"


for name in netrep.studies:

    rule:
        name:
            name
        input:
            lambda wildcards, name=name: netrep.targets([name], workflow.dag_settings.targets),
