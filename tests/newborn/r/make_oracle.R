# Writes oracle.json from simulated data. Run from this folder: Rscript make_oracle.R
suppressMessages({library(Hmisc); library(glmnet); library(jsonlite)})
set.seed(1)
n <- 120
x <- round(matrix(rnorm(n * 4), n) + rnorm(n), 2)
y <- round(x[, 1] + 0.5 * x[, 2]^2 + 0.3 * x[, 3] * x[, 4] + rnorm(n), 1)

at <- seq(-4, 4, by = 0.5)
splines <- lapply(list(c(-1, 0, 2), c(-2, -0.7, 0.1, 0.9, 2.5), c(-3, -2, -1, 0, 0.5, 1, 3)),
  function(knots) list(knots = knots, basis = rcspline.eval(at, knots, inclx = TRUE)[, ]))

marginal <- sapply(1:4, function(j) spearman2(x[, j], y, p = 2)[["rho2"]])
ranks <- apply(x, 2, rank)
unexplained <- function(kept) deviance(lm(rank(y) ~ ranks[, kept] + I(ranks[, kept]^2)))
partial <- sapply(1:4, function(j) 1 - unexplained(1:4) / unexplained(-j))

# Model 1 of the paper.
male <- rbinom(n, 1, 0.5)
ga <- round(pmin(42, 41 - rgamma(n, 1.5, 0.6)), 1)
weight <- round(3500 * exp(0.06 * (ga - 40) + 0.04 * male + rnorm(n, 0, 0.1)))
knots <- quantile(weight, c(0.05, 0.275, 0.5, 0.725, 0.95), type = 2, names = FALSE)
fit <- lm(ga ~ male * rcspline.eval(weight, knots, inclx = TRUE))

# The lasso on all pairwise products of centred columns, the first column unpenalised.
centred <- scale(x, scale = FALSE)
design <- cbind(centred, combn(4, 2, function(p) centred[, p[1]] * centred[, p[2]]))
factors <- c(0, rep(1, 9))
# glmnet rescales the penalty factors to average 1.
lasso <- glmnet(design, y, lambda = 0.1 * mean(factors), penalty.factor = factors, thresh = 1e-16)

write_json(list(
  versions = list(R = R.version.string, Hmisc = format(packageVersion("Hmisc")),
                  glmnet = format(packageVersion("glmnet"))),
  x = x, y = y, at = at, splines = splines, marginal = marginal, partial = partial,
  lasso_fitted = c(predict(lasso, design)),
  model_1 = list(male = male, ga = ga, weight = weight, knots = knots, coef = unname(coef(fit)))
), "oracle.json", digits = 12, auto_unbox = TRUE)
