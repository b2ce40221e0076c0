# Time one bootstrap replicate of Ghosal and Chen's model D in JAGS: 200 + 1,000 iterations a stage.
# Usage: Rscript roc_jags.R scans.csv. The last line printed is JSON.
suppressMessages({library(rjags); library(jsonlite)})
scans <- read.csv(commandArgs(trailingOnly = TRUE)[1])
centre <- mean(scans$ga_weeks)
scale <- sd(scans$ga_weeks)
scans$t <- (scans$ga_weeks - centre) / scale

posterior <- function(y, X, id, constraint) {
  code <- sprintf("model {
    for (k in 1:length(y)) { y[k] ~ dnorm(inprod(X[k, ], b) + u[id[k]], tau) }
    for (i in 1:max(id)) { u[i] ~ dnorm(0, tau_u) }
    for (j in 1:(p - 1)) { b[j] ~ dnorm(0, 0.01) }
    b[p] ~ dnorm(0, 0.01) %s
    tau ~ dgamma(0.01, 0.01)
    tau_u ~ dgamma(0.01, 0.01)
    variance <- 1 / tau + 1 / tau_u
  }", constraint)
  data <- list(y = y, X = X, p = ncol(X), id = as.integer(factor(id)))
  # From zero, 200 iterations leave these chains far from their posterior.
  inits <- list(b = unname(lm.fit(X, y)$coefficients),
                .RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
  model <- jags.model(textConnection(code), data, inits, n.adapt = 0, quiet = TRUE)
  invisible(adapt(model, 200, end.adaptation = TRUE, progress.bar = "none"))
  as.matrix(coda.samples(model, c("b", "variance"), 1000, progress.bar = "none"))
}

# The controls are not resampled: that costs the same, and leaves an AUC to compare.
controls <- scans[scans$case == 0, ]
cases <- scans[scans$case == 1, ]
quadratic <- function(t) cbind(1, t, t^2)
used <- system.time({
  first <- colMeans(posterior(log(controls$efw_g), quadratic(controls$t), controls$pregnancy_id, ""))
  z <- drop(quadratic(cases$t) %*% first[1:3] - log(cases$efw_g)) / sqrt(first[4])
  second <- posterior(z, cbind(1, cases$t), cases$pregnancy_id, "T(, 0)")
})
auc <- pnorm(-(second[, 1] + second[, 2] * (37 - centre) / scale) / sqrt(1 + second[, 3]))
cat(toJSON(list(seconds = used[[1]] + used[[2]], auc = mean(auc)), auto_unbox = TRUE), "\n")
