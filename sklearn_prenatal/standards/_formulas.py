"""Published formulas for estimated fetal weight.

Each takes lengths in centimetres, as its authors wrote it, and returns grams.
"""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import NamedTuple

import pandas as pd
from numpy import exp, log, log10
from numpy.typing import NDArray

from ..tables import MEASURES

# A published formula's unit of each measure, in the vocabulary's.
_PUBLISHED_UNIT = {name: m.units.get("cm", m.units.get("cm2", 1.0)) for name, m in MEASURES.items()}


class Formula(NamedTuple):
    """An equation, the measures it takes, and where it comes from."""

    equation: Callable[..., NDArray]
    inputs: tuple[str, ...]
    ye_number: int | None
    note: str

    def grams(self, biometry: Mapping[str, NDArray]) -> NDArray:
        """Estimate weights from measurements in the vocabulary's units, lengths in millimetres."""
        return self.equation(*(biometry[name] / _PUBLISHED_UNIT[name] for name in self.inputs))


FORMULAS: dict[str, Formula] = {}

# A formula's name begins with its key here.
_CITATIONS = {
    "campbell_1975": "Campbell and Wilkin 1975, Br J Obstet Gynaecol",
    "combs_1993": "Combs et al. 1993, Obstet Gynecol 82:365",
    "ferrero_1994": "Ferrero et al. 1994, J Ultrasound Med 13:823",
    "hadlock_1984": "Hadlock et al. 1984, Radiology",
    "hadlock_1985": "Hadlock et al. 1985, Am J Obstet Gynecol 151:333",
    "hansmann": "Hansmann (year unconfirmed)",
    "hart_2010": "Hart et al. 2010, Ultrasound Obstet Gynecol, doi:10.1002/uog.7493",
    "higginbottom_1975": "Higginbottom et al. 1975, Br J Obstet Gynaecol",
    "hsieh_1987": "Hsieh et al. 1987, J Formos Med Assoc 86:957",
    "intergrowth_2017": "Stirnemann et al. 2017, Ultrasound Obstet Gynecol 49:478",
    "jordaan_1983": "Jordaan 1983, J Clin Ultrasound 11:59",
    "jsum": "Shinozuka; the standard of the Japan Society of Ultrasonics in Medicine",
    "merz_1988": "Merz et al. 1988, Ultraschall Med 9:15",
    "osaka": "Osaka University formula",
    "ott_1986": "Ott et al. 1986, Am J Perinatol 3:193",
    "persson_1986": "Persson and Weldner 1986, Acta Obstet Gynecol Scand",
    "roberts_1985": "Roberts et al. 1985, J Clin Ultrasound 13:555",
    "schild_2004": "Schild et al. 2004, Ultrasound Obstet Gynecol 24:775",
    "secher_1987": "Secher et al. 1987, Eur J Obstet Gynecol Reprod Biol",
    "shepard_1982": "Shepard et al. 1982, Am J Obstet Gynecol 142:47",
    "shinozuka_1987": "Shinozuka et al. 1987, Am J Obstet Gynecol 157:1140",
    "tokyo": "Tokyo University formula",
    "vintzileos_1987": "Vintzileos et al. 1987, Am J Obstet Gynecol 157:410",
    "warsof_1977": "Warsof et al. 1977, Am J Obstet Gynecol 128:881",
    "warsof_1986": "Warsof et al. 1986, Obstet Gynecol",
    "weiner_1985": "Weiner et al. 1985, Obstet Gynecol 65:812",
    "woo_1985": "Woo et al. 1985, J Ultrasound Med 4:65",
}
_HIGH_EARLY = "Far too high before 25 weeks."
_ONE_SOURCE = "Checked against one secondary source only."


def _add(name: str, ye_number: int | None, equation: Callable[..., NDArray], *notes: str) -> None:
    inputs = tuple(signature(equation).parameters)
    FORMULAS[name] = Formula(equation, inputs, ye_number, " ".join(notes))


# fmt: off
_add("campbell_1975_ac", 1,
     lambda ac: 1000 * exp(-4.564 + 0.282*ac - 0.00331*ac**2),
     "Ye print 0.383 for 0.282, and grams for kilograms. Never exceeds 4231 g.")
_add("hadlock_1984_ac", 2,
     lambda ac: exp(2.695 + 0.253*ac - 0.00275*ac**2))
_add("jordaan_1983_ac", 3,
     lambda ac: 10 ** (0.6328 + 0.1881*ac - 0.0043*ac**2 + 0.000036239*ac**3),
     "Reaches 4000 g only at an AC of 404 mm.")
_add("warsof_1977_ac", 4,
     lambda ac: 10 ** (1.1633 + 0.092*ac - 0.000019*ac**3),
     "Ye omit the cube. Never exceeds 4240 g.", _ONE_SOURCE)
_add("higginbottom_1975_ac", 5,
     lambda ac: 0.0816*ac**3)
_add("hadlock_1985_ac_fl", 6,
     lambda ac, fl: 10 ** (1.304 + 0.05281*ac + 0.1938*fl - 0.004*ac*fl))
_add("woo_1985_ac_fl", 7,
     lambda ac, fl: 10 ** (0.59 + 0.08*ac + 0.28*fl - 0.00716*ac*fl),
     "Far too low before 24 weeks.")
_add("warsof_1986_ac_fl", 8,
     lambda ac, fl: exp(2.792 + 1.08*fl + 0.0036*ac**2 - 0.027*ac*fl),
     "Ye's coefficients need FL in mm, not the stated cm.", _ONE_SOURCE)
_add("vintzileos_1987_bpd_ac", 9,
     lambda bpd, ac: 10 ** (1.879 + 0.084*bpd + 0.026*ac),
     _HIGH_EARLY)
_add("warsof_1977_bpd_ac", 10,
     lambda bpd, ac: 10 ** (1.401 + 0.144*bpd + 0.032*ac - 0.000111*ac*bpd**2))
_add("shepard_1982_bpd_ac", 11,
     lambda bpd, ac: 10 ** (1.2508 + 0.166*bpd + 0.046*ac - 0.002646*bpd*ac),
     "Ye and some others print 0.002546 for 0.002646.")
_add("jordaan_1983_bpd_ac", 12,
     lambda bpd, ac: 10 ** (1.8317 + 0.0377*ac + 0.0950*bpd - 0.0015*bpd*ac),
     "Ye print 1.9317 for 1.8317.", _HIGH_EARLY)
_add("hadlock_1984_bpd_ac", 13,
     lambda bpd, ac: 10 ** (1.1134 + 0.05845*ac - 0.000604*ac**2 - 0.007365*bpd**2
                            + 0.000595*bpd*ac + 0.1694*bpd))
_add("woo_1985_bpd_ac", 14,
     lambda bpd, ac: 10 ** (1.63 + 0.16*bpd + 0.00111*ac**2 - 0.0000859*bpd*ac**2))
_add("hsieh_1987_bpd_ac", 15,
     lambda bpd, ac: 10 ** (2.1315 + 0.0056541*ac*bpd - 0.00015515*bpd*ac**2
                            + 0.000019782*ac**3 + 0.052594*bpd),
     _HIGH_EARLY)
_add("hadlock_1984_hc_ac", 16,
     lambda hc, ac: 10 ** (1.182 + 0.0273*hc + 0.07057*ac - 0.00063*ac**2 - 0.0002184*hc*ac))
_add("jordaan_1983_hc_ac", 17,
     lambda hc, ac: 10 ** (0.9119 + 0.0488*hc + 0.0824*ac - 0.001599*hc*ac),
     "Falls with HC once AC exceeds 305 mm.")
_add("jordaan_1983_bpd_hc_ac", 18,
     lambda bpd, hc, ac: 10 ** (2.3231 + 0.02904*ac + 0.0079*hc - 0.0058*bpd),
     _HIGH_EARLY)
_add("hadlock_1985_bpd_ac_fl", 19,
     lambda bpd, ac, fl: 10 ** (1.335 - 0.0034*ac*fl + 0.0316*bpd + 0.0457*ac + 0.1623*fl))
_add("woo_1985_bpd_ac_fl", 20,
     lambda bpd, ac, fl: 10 ** (1.54 + 0.15*bpd + 0.00111*ac**2 - 0.0000764*bpd*ac**2
                                + 0.05*fl - 0.000992*fl*ac))
_add("shinozuka_1987_bpd_ac_fl", 21,
     lambda bpd, ac, fl: 0.23966*ac**2*fl + 1.6230*bpd**3)
_add("hsieh_1987_bpd_ac_fl", 22,
     lambda bpd, ac, fl: 10 ** (2.7193 + 0.0094962*ac*bpd - 0.1432*fl - 0.00076742*ac*bpd**2
                                + 0.001745*fl*bpd**2),
     _HIGH_EARLY)
_add("hadlock_1985_hc_ac_fl", 23,
     lambda hc, ac, fl: 10 ** (1.326 - 0.00326*ac*fl + 0.0107*hc + 0.0438*ac + 0.158*fl))
_add("combs_1993_hc_ac_fl", 24,
     lambda hc, ac, fl: 0.23718*ac**2*fl + 0.03312*hc**3)
_add("ott_1986_hc_ac_fl", 25,
     lambda hc, ac, fl: 10 ** (0.9339 + 0.04355*hc + 0.05394*ac - 0.0008582*hc*ac + 1.2594*fl/ac),
     "Ye print 0.05392 for 0.05394.")
_add("hadlock_1985_bpd_hc_ac_fl", 26,
     lambda bpd, hc, ac, fl: 10 ** (1.3596 + 0.0064*hc + 0.0424*ac + 0.174*fl + 0.00061*bpd*ac
                                    - 0.00386*ac*fl))

_add("intergrowth_2017_hc_ac", None,
     lambda hc, ac: exp(5.084820 - (ac/100)**3 * (54.06633 + 95.80076*log(ac/100))
                        + 3.136370*hc/100),
     "For 22 to 40 weeks.")
_add("persson_1986_bpd_mad_fl", None,
     lambda bpd, mad, fl: 10**-2.646 * (10*bpd)**0.972 * (10*mad)**1.743 * (10*fl)**0.367,
     _ONE_SOURCE)
_add("persson_1986_bpd_mad", None,
     lambda bpd, mad: 10**-2.830 * (10*bpd)**1.321 * (10*mad)**1.833,
     _ONE_SOURCE)
_add("secher_1987_bpd_mad_ga", None,
     lambda bpd, mad, ga: 0.0351 * (10*mad)**1.65 * (10*bpd)**0.69 * exp(0.00196 * 7*ga),
     "For the third trimester.")
_add("merz_1988_bpd_ac", None,
     lambda bpd, ac: -3200.40479 + 157.07186*ac + 15.90391*bpd**2,
     "For late pregnancy; negative at 20 weeks.")
_add("hansmann_bpd_ttd", None,
     lambda bpd, ttd: 1000 * (0.515263 - 1.05775*bpd + 0.0930707*bpd**2 + 0.649145*ttd
                              - 0.020562*ttd**2),
     "For late pregnancy; negative at 17 weeks.", _ONE_SOURCE)
_add("schild_2004_hc_ac_fl", None,
     lambda hc, ac, fl: 5381.193 + 150.324*hc + 2.069*fl**3 + 0.0232*ac**3 - 6235.478*log10(hc),
     "For fetuses up to 1600 g.")
_add("hart_2010_hc_ac_fl_mw", None,
     lambda hc, ac, fl, maternal_weight: exp(7.6377445039 + 0.0002951035*maternal_weight
                                             + 0.003949464*hc + 0.005241529*ac + 0.048698624*fl),
     "For birth weights of 4000 g or more. Its 2011 erratum is not checked.")
_add("jsum_bpd_ac_fl", None,
     lambda bpd, ac, fl: 1.07*bpd**3 + 0.30*ac**2*fl)
_add("tokyo_bpd_apad_tad_fl", None,
     lambda bpd, apad, tad, fl: 1.07*bpd**3 + 3.42*apad*tad*fl,
     _ONE_SOURCE)
_add("osaka_bpd_fta_fl", None,
     lambda bpd, fta, fl: 6.3 + 1.25647*bpd**3 + 3.50665*fta*fl,
     _ONE_SOURCE)
_add("ferrero_1994_ac_fl", None,
     lambda ac, fl: 10 ** (0.77125 + 0.13244*ac - 0.12996*fl - 0.00173588*ac**2
                           + 0.00309212*ac*fl + 2.18984*fl/ac))
_add("roberts_1985_bpd_hc_ac_fl", None,
     lambda bpd, hc, ac, fl: 10 ** (1.6758 + 0.042478*bpd + 0.01604*hc + 0.01707*ac + 0.05216*fl),
     "For low birth weights.")
_add("weiner_1985_hc_ac", None,
     lambda hc, ac: 10 ** (1.6575 + 0.04035*hc + 0.01285*ac),
     "For preterm fetuses.")
_add("weiner_1985_hc_ac_fl", None,
     lambda hc, ac, fl: 10 ** (1.6961 + 0.02253*hc + 0.01645*ac + 0.06439*fl),
     "For preterm fetuses.", _ONE_SOURCE)
# fmt: on


def efw_formulas() -> pd.DataFrame:
    """List the published formulas that :class:`EFWTransformer` knows.

    The coefficients were compared between secondary sources, not with the original papers.

    Returns
    -------
    DataFrame
        Indexed by name, with the `inputs` in the order that an array must have, `ye_number`
        (the row of Table A1 in Ye et al. 2020, if any), `citation` and `note`.

    See Also
    --------
    sklearn_prenatal.fetal.compare_formulas : Ranks them on your own births.

    Examples
    --------
    >>> from sklearn_prenatal.fetal import efw_formulas
    >>> efw_formulas().loc["hadlock_1985_hc_ac_fl", "inputs"]
    ('hc', 'ac', 'fl')
    """
    rows = {
        name: {
            "inputs": formula.inputs,
            "ye_number": formula.ye_number,
            "citation": next(text for key, text in _CITATIONS.items() if name.startswith(key)),
            "note": formula.note,
        }
        for name, formula in FORMULAS.items()
    }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("formula")
    return table.astype({"ye_number": "Int64"})
