"""The ``risk`` command."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from ..plots import AuditDisplay
from ..screening import Audit, LikelihoodRatioRiskModel, audit, format_risk, load_parameters
from ..screening._audit._words import ALL_CLEAR
from ..screening._markers import mom_name
from ..screening._parameters import PUBLISHED
from ..screening._priors import named_columns
from ..screening._reading._columns import holds
from ..screening._words import in_words
from ..tables import Table
from ._files import (
    Section,
    how_columns_are_read,
    print_table,
    read_file,
    results_path,
    write_csv,
    write_report,
)

_MOST_LISTED = 500
_CONTEXT = (
    *("maternal_age", "maternal_dob", "egg_age", "n_fetuses", "previous_trisomy"),
    *("crl", "crl_blood", "ga", "ga_blood", "scan_date", "blood_date", "edd", "lmp"),
    *("maternal_weight", "sonographer", "analyser"),
)
_STATUSES = {"positive": "Screen positive", "no result": "No result", "negative": "Screen negative"}


def report_risks(options: argparse.Namespace) -> None:
    """Write each woman's result, and a page with those that need action and the audit."""
    table = read_file(options)
    model = _model(options, table)
    report = model.report(table.frame)
    ids = table.frame.iloc[:, [p for p in range(len(table.names)) if table.role(p) == "id"]]
    if ids.columns.empty:
        ids = pd.DataFrame({"row": range(1, len(table) + 1)}, report.index)
    columns = how_columns_are_read(table, _used(model, table))
    counts = report["status"].value_counts()
    tally = ", ".join(f"{counts.get(key, 0):,} {word.lower()}" for key, word in _STATUSES.items())
    summary = [f"Women: {len(report):,} ({tally}).", _basis(options, model)]
    if isinstance(model.prior_, str) and options.age_format == "exact" and _has_whole_ages(table):
        summary.append(
            "Maternal ages are whole numbers, and were taken as exact. If they are completed "
            "years, older women's risks are a little too low: give --age-format completed."
        )
    audited = _audit(model, table)

    print(f"{options.file.name}:")
    print_table(columns)
    print("", *summary, "", *audited[0].paragraphs, sep="\n")
    sections = [Section("Results", summary)]
    sections += [_listed(status, ids, report) for status in ("positive", "no result")]
    sections += [*audited, Section("How the file was read", table=columns)]
    paths = [results_path(options, name) for name in ("risks.csv", "report.html")]
    write_csv(pd.concat([ids, report], axis=1), paths[0])
    write_report("Trisomy screening", options.file.name, sections, paths[1])
    print(f"\nSaved risks.csv and report.html in {options.output}.")


def _model(options: argparse.Namespace, table: Table) -> LikelihoodRatioRiskModel:
    parameters = options.parameters
    if parameters not in PUBLISHED:
        if not Path(parameters).is_file():
            raise ValueError(
                f"--parameters takes {', '.join(PUBLISHED)} or a JSON file, not {parameters!r}."
            )
        parameters = load_parameters(parameters)
    return LikelihoodRatioRiskModel.from_parameters(
        parameters,
        cutoff=options.cutoff,
        prior=options.prior,
        age_format=options.age_format,
        columns=dict(table.renames),
        unit=table.unit,
        ga_format=table.ga_format,
    )


def _used(model: LikelihoodRatioRiskModel, table: Table) -> list[str]:
    """The columns that the risks or the audit draw on, and the ids."""
    parameters, used = model.parameters_, {*_CONTEXT, *named_columns(model.prior_)}
    for name, marker in parameters["markers"].items():
        raw = marker.get("raw", name).replace("_mom", "")
        used |= {name, raw, mom_name(name)}
        if raw in parameters.get("medians", {}) and not holds(table, mom_name(name)):
            used.update(parameters["medians"][raw].get("covariates", ()))
        elif "raw" not in marker or not holds(table, name):
            used.update(marker.get("median", {}).get("offsets", ()))
    positions = {table.find(name) for name in used if len(table.visits(name)) == 1}
    return [
        name
        for position, name in enumerate(table.names)
        if position in positions or table.role(position) == "id"
    ]


def _has_whole_ages(table: Table) -> bool:
    if not table.has_column("maternal_age"):
        return False
    ages = table.inspect(values=["maternal_age"])[0]["maternal_age"]
    return not (ages % 1 > 0).any()


def _basis(options: argparse.Namespace, model: LikelihoodRatioRiskModel) -> str:
    rule = "The likeliest class decides"
    if model.cutoff_:
        rule = f"A risk of {format_risk(model.cutoff_)} or more is screen positive"
    time = model.risk_at_.replace("time of", "the time of")
    return f"Parameters: {Path(options.parameters).name}. {rule}, at {time}."


def _listed(status: str, ids: pd.DataFrame, report: pd.DataFrame) -> Section:
    """The women of one status, for someone to act on."""
    rows = report["status"] == status
    words = pd.DataFrame({"Notes": report["notes"][rows]})
    if status == "positive":  # a line may break between two risks, but not inside one
        result = report["result"][rows].str.replace(r"(?<!;) ", "\N{NO-BREAK SPACE}", regex=True)
        words.insert(0, "Result", result)
    listed = pd.concat([ids[rows], words], axis=1)
    if listed.empty:
        return Section(_STATUSES[status], ["None."])
    remarks = []
    if len(listed) > _MOST_LISTED:
        remarks = [f"These are the first {_MOST_LISTED} of {len(listed):,}. All are in risks.csv."]
    return Section(_STATUSES[status], remarks, listed[:_MOST_LISTED].astype(object).fillna(""))


def _audit(model: LikelihoodRatioRiskModel, table: Table) -> list[Section]:
    """The audit's sections, of which the first is its summary."""
    try:
        result = audit(model, table.frame)
    except ValueError as error:  # such as too few women, which must not hold their risks back
        return [Section("Audit", [f"Not audited. {error}"])]
    rate = (
        "Screen-positive rate: {rate:.1%} (95% CI {lower:.1%} to {upper:.1%}). "
        "Expected of these women: {expected:.1%}.".format(**result.positives)
    )
    drift = (
        "Each line adds up the evidence that a marker reads 10% high or low (a CUSUM). Grey lines "
        "are sonographers or analysers without an alarm."
    )
    medians = (
        "Medians should lie in the grey band, within 5% of 1 MoM. An orange diamond is outside it, "
        "and further from 1 than chance explains."
    )
    bias = (
        "What would happen to women like these if one marker read high or low in every pregnancy "
        "(simulated from the parameters)."
    )
    return [
        Section("Audit", [rate, *(result.findings or [ALL_CLEAR])], _markers(result)),
        Section("Drift", figures=[(_figure(result, "drift"), drift)]),
        Section("Medians by group", figures=[(_figure(result, "medians"), medians)]),
        Section("The cost of a bias", figures=[(_figure(result, "bias"), bias)]),
    ]


def _markers(result: Audit) -> pd.DataFrame:
    rows = [
        {
            "Marker": in_words(marker),
            "Samples": f"{spread['n']:,}",
            "Median MoM (95% CI)": "{median:.2f} ({lower:.2f} to {upper:.2f})".format(
                **result.medians.loc[marker, "all", "all"]
            ),
            "SD of log10 MoM (95% CI)": "{sd:.3f} ({lower:.3f} to {upper:.3f})".format(**spread),
            "Expected SD": f"{spread['expected']:.3f}",
        }
        for marker, spread in result.spread.iterrows()
    ]
    return pd.DataFrame(rows)


def _figure(result: Audit, panel: str) -> Figure:
    figure = AuditDisplay(result).plot(panels=panel).figure_
    plt.close(figure)
    return figure
