"""Estimated fetal weight from ultrasound biometry."""

from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from inspect import signature
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._validation import FLAG, one_of
from ..exceptions import UnitError
from ..standards._formulas import FORMULAS
from ..tables import (
    MEASURES,
    AgeFormat,
    Table,
    abridged,
    column_name,
    fitted_columns,
    input_names,
    read_input,
)
from ._biometry import HEAD_FACTORS, Route, derivations, open_routes, read_biometry, source_measures

type Choice = str | Callable[..., NDArray]

_HADLOCK_BY_PREFERENCE = (
    "hadlock_1985_hc_ac_fl",
    "hadlock_1985_bpd_ac_fl",
    "hadlock_1985_ac_fl",
    "hadlock_1984_hc_ac",
    "hadlock_1984_bpd_ac",
    "hadlock_1984_ac",
)
_AUTO_ORDER = ("ac", "fl", "hc", "bpd")


def _name(formula: Choice) -> str:
    return formula if isinstance(formula, str) else getattr(formula, "__name__", "own").strip("<>")


def _inputs(formula: Choice) -> tuple[str, ...]:
    if callable(formula):
        parameters = signature(formula).parameters.values()
        return tuple(p.name for p in parameters if p.default is p.empty)
    if not isinstance(formula, str) or formula not in FORMULAS:
        close = get_close_matches(str(formula).lower(), FORMULAS, cutoff=0.45)
        hint = f" Close names: {close}." if close else ""
        raise ValueError(f"Unknown formula {formula!r}; efw_formulas() lists them.{hint}")
    return FORMULAS[formula].inputs


def _measures(formulas: Sequence[Choice]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for formula in formulas for name in _inputs(formula)))


def _grams(formula: Choice, biometry: dict[str, NDArray]) -> NDArray:
    if not callable(formula):
        return FORMULAS[formula].grams(biometry)
    with np.errstate(over="ignore"):
        grams = np.array(formula(**{name: biometry[name].copy() for name in _inputs(formula)}))
    limits = MEASURES["efw"]
    if np.sum((grams < limits.lowest) | (grams > limits.highest)) > np.sum(~np.isnan(grams)) / 2:
        raise UnitError(
            f"Most results of formula {_name(formula)!r} are impossible. A callable is given "
            "millimetres, and must return grams."
        )
    return grams.astype(float)


class EFWTransformer(TransformerMixin, Estimator):
    """Add each scan's estimated fetal weight, in grams, as columns ``efw_<visit>``.

    Where a scan lacks AC it is derived from MAD, or from APAD and TAD; MAD likewise from those
    or from AC; and HC from BPD and OFD. A scan that still lacks an input gives NaN.

    An array without names holds one scan per row and gives the weights alone. Its columns are
    AC, FL and HC for ``"auto"``, as many as there are, or else the formula's inputs in order.

    Parameters
    ----------
    formula : str, callable or list, default="auto"
        A name from :func:`efw_formulas`. "auto" is Hadlock's formula on HC, AC and FL, or the
        best of his others if HC or FL is missing from most training scans. A callable names its
        arguments after measures, gets them as arrays (lengths in millimetres) and returns grams.
        A list gives side-by-side columns ``efw_<formula>_<visit>``.
    unit : {"mm", "cm"}, default="mm"
        The unit of lengths whose column name states none.
    hc_from_bpd : bool, default=False
        Derive a missing HC from BPD alone, assuming a head of standard shape.
    bpd_calipers : {"outer-inner", "outer-outer"}, default="outer-inner"
        How BPD was measured. It matters only for a derived HC, which is 1.62 (BPD + OFD) or
        3.67 BPD for "outer-inner", and pi/2 (BPD + OFD) or 3.53 BPD for "outer-outer".
    columns : dict, optional
        Your column names, mapped to the package's, such as ``{"FL_Rt": "fl"}``. None dismisses a
        column that only resembles an input.
    ga_format : {"auto", "decimal", "weeks.days"} or dict, default="auto"
        Whether an age of 38.5 is 38 and a half weeks or 38+5, for all columns or for each.
    on_invalid : {"warn", "raise"}, default="warn"
        Whether impossible values become NaN with a warning, or an error.

    Attributes
    ----------
    formula_ : str, callable or list
        The formula in use.
    efw_columns_ : list of str
        The names of the columns that are added to a table with the training visits.
    feature_names_in_ : ndarray of str
        The columns seen at fit, if they had names.
    n_features_in_ : int
        The number of columns seen at fit.

    See Also
    --------
    sklearn_prenatal.fetal.efw_formulas : Lists the published formulas.
    MixedEffectsBirthWeight : Predicts birth weight from these columns.

    References
    ----------
    Hadlock et al. (1985). American Journal of Obstetrics and Gynecology 151:333.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_prenatal import EFWTransformer
    >>> scan = pd.DataFrame({"ga": ["38+0"], "hc": [328.1], "ac": [331.6], "fl": [69.4]})
    >>> EFWTransformer().fit_transform(scan).round(1)
         ga     hc     ac    fl     efw
    0  38+0  328.1  331.6  69.4  2990.7
    """

    _parameter_rules: ClassVar = {"hc_from_bpd": FLAG, "bpd_calipers": one_of(*HEAD_FACTORS)}

    def __init__(
        self,
        formula: Choice | Sequence[Choice] = "auto",
        *,
        unit: str = "mm",
        hc_from_bpd: bool = False,
        bpd_calipers: str = "outer-inner",
        columns: Mapping[str, str | None] | None = None,
        ga_format: AgeFormat = "auto",
        on_invalid: str = "warn",
    ) -> None:
        self.formula = formula
        self.unit = unit
        self.hc_from_bpd = hc_from_bpd
        self.bpd_calipers = bpd_calipers
        self.columns = columns
        self.ga_format = ga_format
        self.on_invalid = on_invalid

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Settle the formula and check that `X` has its inputs; `y` is ignored."""
        self._check_parameters()
        is_auto = isinstance(self.formula, str) and self.formula == "auto"
        is_single = isinstance(self.formula, str) or not np.iterable(self.formula)
        formulas: list[Any] = [self.formula] if is_single else list(self.formula)  # type: ignore[arg-type]
        if not formulas or len(set(map(_name, formulas))) < len(formulas):
            raise ValueError(f"A list needs formulas with distinct names, not {self.formula!r}.")
        self._array_order = _AUTO_ORDER if is_auto else _measures(formulas)
        n_needed = 1 if is_auto else len(self._array_order)
        table = self._table(X, self._array_order, reset=True, min_features=n_needed)
        if is_auto:
            formulas = [self._best_hadlock(table)]
        self._require_inputs(table, formulas)
        self.formula_ = formulas[0] if is_single else formulas
        if taken := [stem for stem in self._stems() if table.has(stem)]:
            raise ValueError(
                f"The table already has {taken[0]!r} columns. Drop or rename them to estimate "
                "weights anew, or leave this step out to use them."
            )
        self.efw_columns_ = self._names(table)
        return self

    def transform(self, X: ArrayLike) -> pd.DataFrame | NDArray:
        """Return the fitted columns of `X` and any further visits, then the estimated weights."""
        check_is_fitted(self)
        formulas = list(self._stems().values())
        table = fitted_columns(self, self._table(X, _measures(formulas), reset=False))
        biometry = read_biometry(table, _measures(formulas), self._routes())
        grams = np.hstack([_grams(formula, biometry) for formula in formulas])
        names, absurd = self._names(table), (grams <= 0) | np.isinf(grams)
        if absurd.any():
            table.report(
                f"{count} in {name!r} (the formula gives no positive weight at this size)"
                for name, count in zip(names, absurd.sum(axis=0), strict=True)
                if count
            )
            grams[absurd] = np.nan
        return table.beside(grams, names)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray:
        """Return the names of the columns that `transform` gives."""
        names = input_names(self, input_features)
        kept = names if hasattr(self, "feature_names_in_") else names[:0]
        return np.array([*kept, *self.efw_columns_], dtype=object)

    def is_row_wise(self) -> bool:
        """Return True: `fit` learns only how to read a table, so an ensemble applies it once."""
        return True

    def _routes(self) -> dict[str, list[Route]]:
        return derivations(self.hc_from_bpd, self.bpd_calipers)

    def _table(self, X: ArrayLike, measures: Sequence[str], **options: Any) -> Table:
        routes = self._routes()
        sources = [name for m in measures for names, _ in routes.get(m, ()) for name in names]
        uses = list(dict.fromkeys([*measures, *sources]))
        order = self._array_order
        return read_input(
            self, X, positional=lambda _: order, check_unnamed=True, uses=uses, **options
        )

    def _stems(self) -> dict[str, Choice]:
        """Map the name of each set of output columns to its formula."""
        if isinstance(self.formula_, list):
            return {f"efw_{_name(formula)}": formula for formula in self.formula_}
        return {"efw": self.formula_}

    def _names(self, table: Table) -> list[str]:
        stems = self._stems()
        sources = source_measures(table, _measures(list(stems.values())), self._routes())
        return [column_name(stem, visit) for stem in stems for visit in table.visits(*sources)]

    def _best_hadlock(self, table: Table) -> str:
        # An HC derived from BPD alone would add nothing to a formula that takes BPD.
        routes = derivations(False, self.bpd_calipers)
        if not open_routes(table, "ac", routes):
            return _HADLOCK_BY_PREFERENCE[-1]
        biometry = read_biometry(table, _AUTO_ORDER, routes, check=False)
        counts = {measure: np.sum(values > 0) for measure, values in biometry.items()}
        usual = {measure for measure, count in counts.items() if count >= counts["ac"] / 2}
        return next(name for name in _HADLOCK_BY_PREFERENCE if usual.issuperset(_inputs(name)))

    def _require_inputs(self, table: Table, formulas: list[Choice]) -> None:
        routes = self._routes()
        for formula in formulas:
            for measure in _inputs(formula):
                if open_routes(table, measure, routes):
                    continue
                ways = [measure, *(" and ".join(names) for names, _ in routes.get(measure, ()))]
                if measure == "hc" and not self.hc_from_bpd:
                    ways.append("bpd with hc_from_bpd=True")
                raise ValueError(
                    f"Formula {_name(formula)!r} needs {', or '.join(ways)}, but the table has "
                    f"{abridged(table.names)}. Name yours with "
                    f"columns={{'your name': {measure!r}}}."
                )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
