"""Ye's library of learners."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline

from ..standards._formulas import FORMULAS
from ..tables import AgeFormat
from ._birth_weight import MixedEffectsBirthWeight
from ._classifier import BirthWeightClassifier
from ._efw import EFWTransformer
from ._outcome import BirthWeightOutcome


def birth_weight_learners(
    outcome: str | BirthWeightOutcome | None = None,
    covariates: Sequence[str] = (),
    *,
    formulas: Sequence[str] | None = None,
    curves: Sequence[str] = ("logistic", "quadratic"),
    include_default: bool = False,
    birth_effect: bool = True,
    rule: str = "outcome",
    unit: str = "mm",
    columns: Mapping[str, str | None] | None = None,
    ga_format: AgeFormat = "auto",
) -> list[tuple[str, BaseEstimator]]:
    """Return one learner for each formula and curve, with and without covariates.

    That is 104 by default, or 52 where no covariate is named. BPD, FL and either AC or MAD serve
    them all, since a missing HC is derived from BPD.

    Parameters
    ----------
    outcome : {"macrosomia", "lga", "sga"} or BirthWeightOutcome, optional
        Makes each learner a :class:`BirthWeightClassifier`. Without it they are regressors.
    covariates : list of str, default=()
        Per-pregnancy columns.
    formulas : list of str, optional
        Names from :func:`efw_formulas`. The default is Ye's 26.
    curves : list of str, default=("logistic", "quadratic")
        See :class:`MixedEffectsBirthWeight`.
    include_default : bool, default=False
        Put the library's default model first, named "default". It is usually better than any of
        Ye's. It takes no covariates, and neither `birth_effect` nor `rule`.
    birth_effect : bool, default=True
        False, as in the paper, lets each formula's bias into its prediction.
    rule : {"outcome", "predicted"}, default="outcome"
        "predicted" is the paper's rule for LGA; see :class:`BirthWeightClassifier`.
    unit : {"mm", "cm"}, default="mm"
        The unit of lengths whose column name states none.
    columns : dict, optional
        Your own column names mapped to the library's, as in ``{"FL_Rt": "fl"}``. A name mapped to
        None is not read.
    ga_format : {"auto", "decimal", "weeks.days"} or dict, default="auto"
        See :func:`~sklearn_prenatal.tables.parse_gestational_age`.

    Returns
    -------
    list of (str, estimator)
        Members for an ensemble, named ``<formula>_<curve>`` and ``<formula>_<curve>_covariates``.

    See Also
    --------
    sklearn_prenatal.SuperLearnerStacker, sklearn_prenatal.PenalizedVotingClassifier

    Examples
    --------
    >>> from sklearn_prenatal.fetal import birth_weight_learners
    >>> learners = birth_weight_learners("lga", covariates=["parity"])
    >>> len(learners), learners[0][0]
    (104, 'campbell_1975_ac_logistic')
    """
    if formulas is None:
        formulas = [name for name, formula in FORMULAS.items() if formula.ye_number]
    if isinstance(outcome, str):
        outcome = BirthWeightOutcome(outcome, columns=columns, ga_format=ga_format)

    reading: dict[str, Any] = {"columns": columns, "ga_format": ga_format}

    def learner(
        weigher: EFWTransformer, model: MixedEffectsBirthWeight, rule: str
    ) -> BaseEstimator:
        weigher.set_params(unit=unit, hc_from_bpd=True, **reading)
        regressor = make_pipeline(weigher, model.set_params(**reading))
        if outcome is None:
            return regressor
        return BirthWeightClassifier(regressor, clone(outcome), rule=rule)

    members = []
    if include_default:
        members.append(("default", learner(EFWTransformer(), MixedEffectsBirthWeight(), "outcome")))
    variants = {"": (), "_covariates": covariates} if len(covariates) else {"": ()}
    for formula, curve, (suffix, terms) in product(formulas, curves, variants.items()):
        model = MixedEffectsBirthWeight(curve, covariates=terms, birth_effect=birth_effect)
        members.append(
            (f"{formula}_{curve}{suffix}", learner(EFWTransformer(formula), model, rule))
        )
    return members
