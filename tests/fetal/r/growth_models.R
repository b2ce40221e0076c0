# Ye's growth curves in nlme and lme4, by maximum likelihood, reported in weeks and grams.
#
#   logistic:  weight = A / (1 + exp(-(ga - m) / k))
#   quadratic: weight = a + b ga + c ga^2          (lme4: the same with constant variance)
#
# All three parameters are random, with unstructured covariance. The covariates maternal_weight (per
# kg, uncentred) and sex_male (against female) add to the first. The residual SD is
# sigma * |subject-level fitted value|^power.
#
# The fits need scaled data: kilograms, t = (ga - 30) / 10 and build = (maternal_weight - 60) / 10.
# The raw parameters are J %*% scaled + shift, exactly, so covariances become J V J'; sigma gains the
# factor 1000^(1 - power), and the log-likelihood loses n log(1000). Standard errors are those of
# vcov(), without the factor sqrt(n / (n - p)) that nlme's summary() applies.

suppressPackageStartupMessages({
  library(nlme)
  library(lme4)
})

read_points <- function(path) {
  points <- transform(read.csv(path), t = (ga - 30) / 10, kg = weight / 1000)
  if ("sex" %in% names(points)) {
    points <- transform(points, build = (maternal_weight - 60) / 10, male = as.numeric(sex == "male"))
  }
  points
}

fit_logistic <- function(points, covariates = FALSE, structure = pdLogChol, tolerance = 1e-3) {
  start <- coef(nls(kg ~ SSlogis(t, A, m, k), points, weights = 1 / kg^2))
  nlme(
    kg ~ SSlogis(t, A, m, k), points,
    fixed = if (covariates) list(A ~ build + male, m + k ~ 1) else A + m + k ~ 1,
    random = structure(A + m + k ~ 1), groups = ~pregnancy_id,
    start = unname(c(start[1], if (covariates) c(0, 0), start[2:3])),
    weights = varPower(1), method = "ML",
    control = nlmeControl(maxIter = 20, msMaxIter = 500, msMaxEval = 2000, tolerance = tolerance,
                          apVar = FALSE)
  )
}

fit_quadratic <- function(points, covariates = FALSE, structure = pdLogChol, tolerance = 1e-6) {
  lme(
    if (covariates) kg ~ build + male + t + I(t^2) else kg ~ t + I(t^2), points,
    random = list(pregnancy_id = structure(~ t + I(t^2))), weights = varPower(1), method = "ML",
    control = lmeControl(maxIter = 50, msMaxIter = 500, msMaxEval = 2000, tolerance = tolerance,
                         apVar = FALSE)
  )
}

fit_lme4 <- function(points, ...) {
  lmer(kg ~ t + I(t^2) + (t + I(t^2) | pregnancy_id), points, REML = FALSE, ...)
}

in_weeks_and_grams <- function(fit) {
  if (inherits(fit, "nlme")) {
    terms <- c("A", "m", "k")
    curve <- diag(c(1000, 10, 10))
    shift <- c(0, 30, 0)
  } else {
    terms <- c("a", "b", "c")
    curve <- 1000 * rbind(c(1, -3, 9), c(0, 0.1, -0.6), c(0, 0, 0.01))
    shift <- c(0, 0, 0)
  }
  J <- curve
  if (length(fixef(fit)) == 5) {
    # The fits order their effects first parameter, build, male, second, third.
    J <- rbind(cbind(curve, c(-6000, 0, 0), 0), c(0, 0, 0, 100, 0), c(0, 0, 0, 0, 1000))
    J <- J[, c(1, 4, 5, 2, 3)]
    terms <- c(terms, "maternal_weight", "sex_male")
    shift <- c(shift, 0, 0)
  }
  if (inherits(fit, "merMod")) {
    power <- 0
    random <- VarCorr(fit)$pregnancy_id[, ]
  } else {
    power <- unname(coef(fit$modelStruct$varStruct, unconstrained = FALSE))
    random <- as.matrix(fit$modelStruct$reStruct[[1]]) * sigma(fit)^2
  }
  named <- function(values) as.list(setNames(as.numeric(values), terms))
  list(
    fixed_effects = named(J %*% fixef(fit) + shift),
    standard_errors = named(sqrt(diag(J %*% as.matrix(vcov(fit)) %*% t(J)))),
    power = power,
    sigma = sigma(fit) * 1000^(1 - power),
    random_covariance = curve %*% random %*% t(curve),
    log_likelihood = as.numeric(logLik(fit)) - length(fitted(fit)) * log(1000)
  )
}
