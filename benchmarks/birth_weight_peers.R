# Time one fit in R: Rscript benchmarks/birth_weight_peers.R points.csv logistic|quadratic|lme4
#
# The file has one row per scan or birth, with the columns pregnancy_id, ga (weeks) and weight (g).
# The last line printed is JSON, in weeks and grams. Only the fit is timed, and R gets every help:
# scaled data, good starting values, and no Hessian of the variance parameters. A fit that does not
# converge is an error, so no time is counted for iterations that lead nowhere.

here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
source(file.path(here, "..", "tests", "fetal", "r", "growth_models.R"))

arguments <- commandArgs(trailingOnly = TRUE)
fitters <- list(logistic = fit_logistic, quadratic = fit_quadratic, lme4 = fit_lme4)
if (length(arguments) != 2 || !arguments[2] %in% names(fitters)) {
  stop("usage: birth_weight_peers.R points.csv logistic|quadratic|lme4")
}
points <- read_points(arguments[1])
fitter <- fitters[[arguments[2]]]

# lme4's first call in a process also loads methods, which is no part of a fit.
if (arguments[2] == "lme4") invisible(suppressWarnings(fitter(points)))
time <- system.time(fit <- fitter(points))

timing <- list(seconds = time[["elapsed"]], cpu_seconds = time[["user.self"]] + time[["sys.self"]])
cat(jsonlite::toJSON(c(timing, in_weeks_and_grams(fit)), auto_unbox = TRUE, digits = I(10)), "\n", sep = "")
