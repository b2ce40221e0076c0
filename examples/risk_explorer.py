"""
Explore a first-trimester risk
==============================

After Höhle's app: change a measurement, and see the risk, how it comes about, and where the
pregnancy lies among others. Install the ``app`` extra, and start it with::

    shiny run examples/risk_explorer.py

It listens on localhost, writes no file and contacts no other host. It is not a medical device.
"""

import warnings

import pandas as pd
from shiny import App, reactive, render, req, ui

from sklearn_prenatal import LikelihoodRatioRiskModel
from sklearn_prenatal.exceptions import PrenatalWarning
from sklearn_prenatal.plots import (
    MarkerDistributionDisplay,
    RiskExplanationDisplay,
    RiskSensitivityDisplay,
)
from sklearn_prenatal.screening import format_risk

CONDITIONS = {"t21": "Trisomy 21", "t18": "Trisomy 18", "t13": "Trisomy 13"}
INPUTS = {
    "common": {
        "maternal_age": ("Mother's age at the test (years)", 35, 0.5),
        "crl": ("Crown-rump length at the scan (mm)", 60, 1),
        "nt": ("Nuchal translucency (mm)", 2.0, 0.1),
    },
    "prc3": {
        "maternal_weight": ("Mother's weight (kg)", 68, 1),
        "crl_blood": ("Crown-rump length at the blood sample (mm)", 60, 1),
        "pappa": ("PAPP-A (concentration)", 2.0, 0.1),
        "free_bhcg": ("Free β-hCG (concentration)", 50, 1),
    },
    "fmf_combined": {
        "pappa_mom": ("PAPP-A (MoM)", 0.7, 0.05),
        "free_bhcg_mom": ("Free β-hCG (MoM)", 1.3, 0.05),
    },
}


def fields(group):
    return [
        ui.input_numeric(name, label, value, step=step)
        for name, (label, value, step) in INPUTS[group].items()
    ]


app_ui = ui.page_sidebar(
    ui.sidebar(
        ui.input_select(
            "model",
            "Model",
            {"prc3": "PRC 3.0 (Merz, Höhle)", "fmf_combined": "Combined test (FMF)"},
        ),
        *fields("common"),
        ui.panel_conditional("input.model === 'prc3'", *fields("prc3")),
        ui.panel_conditional(
            "input.model === 'fmf_combined'",
            *fields("fmf_combined"),
            ui.input_select("condition", "Condition", CONDITIONS),
        ),
        ui.input_select("nasal_bone", "Nasal bone", ["not assessed", "present", "absent"]),
        ui.input_radio_buttons("risk_at", "Risk at", ["term", "testing"], inline=True),
        ui.input_slider("error", "Measurement error (%)", 1, 20, 5),
        width=300,
        gap="0.25rem",
    ),
    ui.div(
        "This is not a medical device. It matches no certified calculator, and must not guide "
        "the care of a pregnancy. What you enter stays on this computer, and is not stored.",
        id="notice",
        class_="alert alert-warning mb-0",
    ),
    ui.h2(ui.output_text("risk")),
    ui.output_text("notes"),
    ui.layout_columns(
        ui.card(
            ui.card_header("From the prior to the risk"),
            ui.output_plot("explanation", height="320px"),
        ),
        ui.card(
            ui.card_header("If a measurement is off"), ui.output_plot("sensitivity", height="320px")
        ),
        col_widths={"sm": 12, "xl": 6},
    ),
    ui.card(
        ui.card_header("Among similar pregnancies"), ui.output_plot("distributions", height="260px")
    ),
    ui.card(ui.card_header("The calculation, with its sources"), ui.output_table("steps")),
    title="First-trimester risk explorer",
)


def assess(model, patient, condition, error):
    """The reports, of which impossible input has none, and what the user should be told."""
    with warnings.catch_warnings(record=True, action="always", category=PrenatalWarning) as caught:
        try:
            steps = model.explain(patient, condition).loc[0]
        except ValueError as problem:
            return {}, str(problem)
        before, after = map(format_risk, steps.loc[["prior", "posterior"], "risk"])
        reports = {
            "headline": f"{CONDITIONS[condition]} at {model.risk_at_}: {after} (prior {before})",
            "steps": steps.join(model.provenance_["source"]),
            "ranges": model.sensitivity(patient, error, condition),
        }
        if steps["status"].isin(["used", "truncated"]).any():
            reports["curves"] = model.marker_distributions(patient)
    return reports, " ".join(dict.fromkeys(str(warning.message) for warning in caught))


def drawn(display):
    figure = display.plot().figure_
    figure.set_layout_engine("tight")  # the only one that Shiny can resize
    return figure


def server(input):
    @reactive.calc
    def outcome():
        name = input.model()
        patient = {key: input[key]() for key in [*INPUTS["common"], *INPUTS[name], "nasal_bone"]}
        condition = input.condition() if name == "fmf_combined" else "t21"
        model = LikelihoodRatioRiskModel.from_published(name, risk_at=input.risk_at())
        return assess(model, pd.DataFrame([patient]), condition, input.error() / 100)

    def report(name):
        reports, _ = outcome()
        req(name in reports)
        return reports[name]

    @render.text
    def risk():
        return outcome()[0].get("headline", "No risk can be given")

    @render.text
    def notes():
        return outcome()[1]

    @render.plot(alt="Each marker's effect on the risk")
    def explanation():
        return drawn(RiskExplanationDisplay(report("steps")))

    @render.plot(alt="The range of the risk under an error in each measurement")
    def sensitivity():
        return drawn(RiskSensitivityDisplay(report("ranges")))

    @render.plot(alt="Each marker's distributions, with this pregnancy marked")
    def distributions():
        return drawn(MarkerDistributionDisplay(report("curves")))

    @render.table(na_rep="", float_format="{:.4g}".format, justify="left")
    def steps():
        columns = ["value", "adjusted", "used", "status", "likelihood_ratio", "risk", "source"]
        table = report("steps")[columns]
        return table.assign(risk=table["risk"].map(format_risk)).reset_index()


app = App(app_ui, server)
