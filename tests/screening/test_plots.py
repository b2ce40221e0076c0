"""The robustness display draws the studies' numbers, and keeps users' text as text."""

from numpy.testing import assert_allclose

from sklearn_prenatal.plots import RobustnessDisplay


def test_robustness_points_share_axes(fmf, prc3):
    options = {"n_pregnancies": 2000, "random_state": 0}
    first = RobustnessDisplay.from_estimator(fmf, ["pappa"], name=r"$\a$", **options)
    second = RobustnessDisplay.from_estimator(prc3, ["pappa"], ax=first.ax_, **options)
    first.figure_.canvas.draw()
    studies = [*first.studies.values(), *second.studies.values()]
    points = [line.get_xydata()[0] for line in first.ax_.lines[1:]]
    assert_allclose(points, [(study.vif_max, study.cv) for study in studies])
