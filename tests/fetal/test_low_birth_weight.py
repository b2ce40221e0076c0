"""Low birth weight as an outcome."""

import pytest

from sklearn_prenatal.fetal import birth_weight_outcome

GRAMS = [900, 1500, 2499, 2500, 4200]


def test_the_threshold_is_strict():
    assert birth_weight_outcome(GRAMS, outcome="low_birth_weight").tolist() == [1, 1, 1, 0, 0]
    very_low = birth_weight_outcome(GRAMS, outcome="low_birth_weight", grams=1500)
    assert very_low.tolist() == [1, 0, 0, 0, 0]


@pytest.mark.parametrize("option", [{"centile": 5}, {"chart": "intergrowth_newborn"}])
def test_an_option_of_the_centile_outcomes_is_refused(option):
    with pytest.raises(ValueError, match="no effect on 'low_birth_weight'"):
        birth_weight_outcome(GRAMS, outcome="low_birth_weight", **option)
