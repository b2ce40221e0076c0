# Simulate a validation and store rms's and base R's results: Rscript make_validation.R, in this folder.

suppressMessages(library(rms))
set.seed(2)
n <- 500
z <- qnorm(0.975)
harrell <- function(x, probabilities) unname(quantile(x, probabilities, type = 2))
four <- c(0.05, 0.35, 0.65, 0.95)

log_odds <- rnorm(n, -1, 1.5)
y <- rbinom(n, 1, plogis(0.3 + 0.7 * log_odds - 0.08 * log_odds^2))
risks <- list(smooth = round(plogis(log_odds), 5), tied = pmin(pmax(round(plogis(log_odds), 1), 0.05), 0.9))
at_risk <- c(0.05, 0.1, 0.3, 0.5, 0.8)
risk_curves <- lapply(risks, function(risk) {
  l <- qlogis(risk)
  knots <- harrell(l[y == 1], four)
  fit <- lrm(y ~ rcs(l, knots), eps = 1e-12)
  p <- predict(fit, data.frame(l = qlogis(at_risk)), se.fit = TRUE)
  unname(plogis(p$linear.predictors + outer(p$se.fit, c(0, -z, z))))
})

predicted <- round(rnorm(n, 3300, 450), -1)
real <- round((3300 + 0.85 * (predicted - 3300)) * exp(rnorm(n, 0, 0.08)))
rival <- round(predicted + rnorm(n, 30, 120))
hc3 <- function(fit) {
  X <- model.matrix(fit)
  bread <- solve(crossprod(X))
  bread %*% crossprod(X * residuals(fit) / (1 - hatvalues(fit))) %*% bread
}
limits <- function(fit, rows) {
  se <- sqrt(rowSums(rows %*% hc3(fit) * rows))
  unname(drop(rows %*% coef(fit)) + outer(se, qt(c(0.5, 0.025, 0.975), fit$df.residual)))
}
at_grams <- c(2500, 3000, 3500, 4200)
basis <- function(x) rcspline.eval(x, harrell(predicted, four), inclx = TRUE)
weight_curve <- limits(lm(real ~ basis(predicted)), cbind(1, basis(at_grams)))

student <- function(x) with(t.test(x), unname(c(estimate, conf.int)))
difference <- predicted - real
middle <- (predicted + real) / 2
few <- difference[1:40]  # R's noncentral t is exact only for a small noncentrality
reach <- sd(few) * c(z, qt(c(0.025, 0.975), 39, z * sqrt(40)) / sqrt(40))
agreement <- list(
  bias = student(few), sd = sd(few) * sqrt(c(1, 39 / qchisq(c(0.975, 0.025), 39))),
  lower_limit = mean(few) - reach[c(1, 3, 2)], upper_limit = mean(few) + reach,
  trend = drop(limits(lm(few ~ middle[1:40]), rbind(0:1)))
)

paired <- function(a, b) {
  list(rows = rbind(student(a), student(b), student(a - b)), p_value = t.test(a, b, paired = TRUE)$p.value)
}
tests <- list(
  mean_absolute_percent_error = paired(100 * abs(predicted / real - 1), 100 * abs(rival / real - 1)),
  mean_absolute_error_g = paired(abs(predicted - real), abs(rival - real)),
  brier_score = paired((risks$smooth - y)^2, (risks$tied - y)^2)
)

jsonlite::write_json(
  list(
    versions = lapply(c(base = "base", rms = "rms"), function(p) format(packageVersion(p))),
    y = y, risks = risks, at_risk = at_risk, risk_curves = risk_curves, real = real,
    predicted = predicted, rival = rival, at_grams = at_grams, weight_curve = weight_curve,
    weight_intercept = student(real - predicted), weight_slope = drop(limits(lm(real ~ predicted), rbind(0:1))),
    agreement = agreement, paired = tests
  ),
  "validation.json", auto_unbox = TRUE, digits = I(11)
)
