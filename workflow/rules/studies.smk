rule plan:
    """Say which models the study now has."""
    output:
        f"{STUDIES}/{{study}}/plan-{{id}}.json",
    log:
        log_of(f"{STUDIES}/{{study}}/plan-{{id}}"),
    priority: 100
    localrule: True
    run:
        replace_plan(netrep.study(wildcards.study), output[0])


rule evaluate:
    """Turn the stored scores into metrics, link the winners, and write the report."""
    input:
        lambda wildcards: netrep.study_inputs(wildcards.study),
    output:
        report(f"{STUDIES}/{{study}}/metrics.csv", category="{study}"),
        report(f"{STUDIES}/{{study}}/report.html", category="{study}"),
        directory(f"{STUDIES}/{{study}}/best"),
        directory(f"{STUDIES}/{{study}}/report"),
        [f"{STUDIES}/{{study}}/{name}" for name in TABLES],
    log:
        log_of(f"{STUDIES}/{{study}}/metrics"),
    localrule: True
    run:
        netrep.evaluate(wildcards.study)


for name in netrep.studies:

    rule:
        name:
            name
        input:
            lambda wildcards, name=name: netrep.targets([name], workflow.dag_settings.targets),
