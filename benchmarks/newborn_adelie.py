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
# Its default path ends at a tenth of the first penalty, short of the least held-out error.
search = adelie.cv_grpnet(X, family, n_folds=5, seed=0, min_ratio=0.01, **options)
state = search.fit(X, family, **options)
taken = time.process_time() - start
coef = [state.intercepts[-1], *state.betas[-1].toarray().ravel()]
print(json.dumps({"seconds": taken, "coef": coef}))
