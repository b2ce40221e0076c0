"""Time adelie for newborn.py. Arguments: a file of doubles (y, then X by column), and the rows."""

import json
import sys
import time

import adelie
import numpy as np

columns = np.fromfile(sys.argv[1]).reshape(-1, int(sys.argv[2]))
X, family = columns[1:].T, adelie.glm.gaussian(columns[0])
options = {"alpha": 0.5, "progress_bar": False}
start = time.process_time()
state = adelie.cv_grpnet(X, family, n_folds=5, seed=0, **options).fit(X, family, **options)
taken = time.process_time() - start
coef = [state.intercepts[-1], *state.betas[-1].toarray().ravel()]
print(json.dumps({"seconds": taken, "coef": coef}))
