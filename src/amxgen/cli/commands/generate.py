"""Defines the `amxgen generate` command."""

from typing import Annotated

import typer

from amxgen.cli import options


def command(
    kernels: options.Kernels = None,
    soc: Annotated[
        str | None,
        typer.Option(
            metavar="CHIPS", help="The chips to schedule for: any of m1 to m4, separated by commas. Default: m1,m3."
        ),
    ] = None,
    model: options.ModelFiles = None,
    out: options.Out = None,
    choose: options.Choose = None,
    effort: options.Effort = options.EffortLevel.normal,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and fail if a file is out of date or was edited.")
    ] = False,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Schedule again, even if the result is cached.")] = False,
    no_anneal: Annotated[
        bool, typer.Option("--no-anneal", help="Skip simulated annealing, the last stage of scheduling.")
    ] = False,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Schedule kernels, and write their assembly and C.

    For each kernel and SoC, this writes a .S, a .c, a .h and a schedule record (.schedule.json). It writes nothing
    unless every kernel passes its self-test on the emulator.
    """
    from amxgen.codegen.outputs import DEFAULT_FOLDER, generated_folder
    from amxgen.codegen.plans import Effort
    from amxgen.models.file import choose_models
    from amxgen.report import generate as report
    from amxgen.report.freshness import findings_json, findings_text
    from amxgen.workflows import catalogue, freshness, subjects
    from amxgen.workflows import generate as workflow

    folder = out or DEFAULT_FOLDER
    definitions, models = subjects.find_sources(kernels or (), folder), choose_models(soc, model or ())
    if check:
        files = [None] * (len(models) - len(model or ())) + list(model or ())
        findings = freshness.check_folder(
            definitions,
            list(zip(models, files, strict=True)),
            generated_folder(out),
            every_soc=not (soc or model),
            jobs=jobs,
        )
        print(findings_json(findings) if as_json else findings_text(findings))
        raise typer.Exit(int(any(finding.problem for finding in findings)))
    request = workflow.Request(Effort(effort), options.parse_choices(choose), not no_cache, not no_anneal)
    records = workflow.generate(definitions or catalogue.catalogue(), models, folder, request, jobs)
    options.warn(warning for one in records for warning in report.warnings_of(one, models))
    print(report.records_json(records, models) if as_json else report.records_text(records, models))
