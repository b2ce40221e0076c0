"""
Explore a first-trimester risk
==============================

After Höhle's app: change a measurement, and see the result, how it comes about, and where the
pregnancy lies among others. Install the ``app`` extra, and start it with either of::

    sklearn-prenatal app
    shiny run examples/risk_explorer.py

It listens on localhost, writes no file and contacts no other host. It is not a medical device.
"""

from sklearn_prenatal.app import create_app

app = create_app()
