# Fit the simulated growth.csv and write growth.json: Rscript tests/fetal/r/fit_growth.R
#
# growth_models.R defines the models and the units. The random-effect covariance is nearly singular,
# so R can stop at a local maximum. Each model is therefore fitted in two ways; `attempts` records
# both, with every warning, and the rest describes the better of those that converged.

here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
source(file.path(here, "growth_models.R"))
points <- read_points(file.path(here, "growth.csv"))

attempt <- function(setting, fitter) {
  messages <- character()
  note <- function(condition) messages <<- c(messages, conditionMessage(condition))
  fit <- tryCatch(
    withCallingHandlers(do.call(fitter, setting), warning = function(w) {
      note(w)
      invokeRestart("muffleWarning")
    }),
    error = function(e) {
      note(e)
      NULL
    }
  )
  # nlme and lme stop with an error unless they meet their tolerance; lme4 only warns.
  converged <- !is.null(fit) && !(inherits(fit, "merMod") && length(messages) > 0)
  log_likelihood <- if (converged) in_weeks_and_grams(fit)$log_likelihood else NA
  list(fit = fit, converged = converged, log_likelihood = log_likelihood, messages = I(messages))
}

best_of <- function(fitter, settings) {
  attempts <- lapply(settings, attempt, fitter)
  best <- which.max(sapply(attempts, `[[`, "log_likelihood"))
  fit <- attempts[[best]]$fit
  c(in_weeks_and_grams(fit), list(
    converged = attempts[[best]]$converged,
    chosen = names(best),
    attempts = lapply(attempts, `[`, -1),
    fitted = round(1000 * as.numeric(fitted(fit)), 2) # subject level, in the rows' order
  ))
}

by_nlme <- function(fitter, covariates) {
  best_of(function(...) fitter(points, covariates, ...), list(
    pdLogChol = list(structure = pdLogChol),
    pdSymm = list(structure = pdSymm, tolerance = 1e-5)
  ))
}

results <- list(
  versions = list(
    R = as.character(getRversion()),
    nlme = as.character(packageVersion("nlme")),
    lme4 = as.character(packageVersion("lme4"))
  ),
  logistic = by_nlme(fit_logistic, FALSE),
  logistic_covariates = by_nlme(fit_logistic, TRUE),
  quadratic = by_nlme(fit_quadratic, FALSE),
  quadratic_covariates = by_nlme(fit_quadratic, TRUE),
  lme4 = best_of(function(...) fit_lme4(points, control = lmerControl(...)), list(
    nloptwrap = list(optimizer = "nloptwrap"),
    bobyqa = list(optimizer = "bobyqa")
  ))
)
jsonlite::write_json(results, file.path(here, "growth.json"), auto_unbox = TRUE, digits = I(10),
                     pretty = TRUE, na = "null")
