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


def server(input):
    @reactive.calc
    def model():
        return LikelihoodRatioRiskModel.from_published(input.model(), risk_at=input.risk_at())

    @reactive.calc
    def condition():
        return input.condition() if input.model() == "fmf_combined" else "t21"

    @reactive.calc
    def patient():
        names = [*INPUTS["common"], *INPUTS[input.model()], "nasal_bone"]
        return pd.DataFrame([{name: input[name]() for name in names}])

    @reactive.calc
    def outcome():
        """The reports, or None for impossible input, and what the user should be told."""
        with warnings.catch_warnings(
            record=True, action="always", category=PrenatalWarning
        ) as caught:
            try:
                reports = {
                    "steps": model().explain(patient(), condition()).loc[0],
                    "ranges": model().sensitivity(patient(), input.error() / 100, condition()),
                }
                if (reports["steps"]["status"].isin(["used", "truncated"])).any():
                    reports["curves"] = model().marker_distributions(patient())
            except ValueError as error:
                return None, str(error)
        return reports, " ".join(dict.fromkeys(str(warning.message) for warning in caught))

    def report(name):
        reports, _ = outcome()
        req(reports and name in reports)
        return reports[name]

    @render.text
    def risk():
        if outcome()[0] is None:
            return "No risk can be given"
        before, after = map(format_risk, report("steps").loc[["prior", "posterior"], "risk"])
        return f"{CONDITIONS[condition()]} at {model().risk_at_}: {after} (prior {before})"

    @render.text
    def notes():
        return outcome()[1]

    @render.plot(alt="Each marker's effect on the risk")
    def explanation():
        return RiskExplanationDisplay(report("steps")).plot().figure_

    @render.plot(alt="The range of the risk under an error in each measurement")
    def sensitivity():
        return RiskSensitivityDisplay(report("ranges")).plot().figure_

    @render.plot(alt="Each marker's distributions, with this pregnancy marked")
    def distributions():
        return MarkerDistributionDisplay(report("curves")).plot().figure_

    @render.table(na_rep="", float_format="{:.3g}".format, justify="left")
    def steps():
        table = report("steps")[["value", "adjusted", "used", "status", "likelihood_ratio"]]
        table = table.assign(risk=report("steps")["risk"].map(format_risk))
        return table.join(model().provenance_["source"]).reset_index()


app = App(app_ui, server)
