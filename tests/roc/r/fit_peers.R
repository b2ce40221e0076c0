# Fit Stage 2 in JAGS and Stage 1 in lme4 to the simulated cohort.csv, and write peers.json.
suppressMessages({library(rjags); library(lme4); library(jsonlite)})
scans <- read.csv("cohort.csv")
cases <- scans[scans$case == 1, ]
centre <- mean(cases$ga_weeks)
scale <- sqrt(mean((cases$ga_weeks - centre)^2))

stage_2 <- function(column, constrained) {
  code <- sprintf("model {
    for (k in 1:length(z)) { z[k] ~ dnorm(b0 + b1 * t[k] + u[id[k]], tau) }
    for (i in 1:max(id)) { u[i] ~ dnorm(0, tau_u) }
    b0 ~ dnorm(0, 0.01)
    b1 ~ dnorm(0, 0.01) %s
    tau ~ dgamma(0.01, 0.01)
    tau_u ~ dgamma(0.01, 0.01)
  }", if (constrained) "T(, 0)" else "")
  data <- list(z = qnorm(cases[[column]]), t = (cases$ga_weeks - centre) / scale,
               id = as.integer(factor(cases$pregnancy_id)))
  inits <- lapply(1:4, function(k) list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = k))
  model <- jags.model(textConnection(code), data, inits, n.chains = 4, quiet = TRUE)
  update(model, 2000, progress.bar = "none")
  chains <- coda.samples(model, c("b0", "b1", "tau", "tau_u"), 20000, progress.bar = "none")
  chains <- as.mcmc.list(lapply(chains, function(d) mcmc(with(as.data.frame(d), cbind(
    intercept = b0, ga = b1 / scale, sigma = tau^-0.5, sigma_u = tau_u^-0.5,
    auc_37 = pnorm(-(b0 + b1 * (37 - centre) / scale) / sqrt(1 + 1 / tau + 1 / tau_u)))))))
  draws <- as.matrix(chains)
  lapply(list(mean = colMeans(draws), sd = apply(draws, 2, sd), ess = effectiveSize(chains)), as.list)
}

fit <- lmer(log(efw_g) ~ poly(ga_weeks, 2) + (1 | pregnancy_id), scans[scans$case == 0, ],
            REML = FALSE)
weeks <- c(17, 25, 33, 37)
result <- list(
  versions = list(jags = as.character(jags.version()), lme4 = as.character(packageVersion("lme4"))),
  jags = list(rising = stage_2("rising", FALSE), falling = stage_2("falling", TRUE)),
  lme4 = list(weeks = weeks, aic = AIC(fit), sd = sqrt(sum(as.data.frame(VarCorr(fit))$vcov)),
              mean = unname(predict(fit, data.frame(ga_weeks = weeks), re.form = NA))))
write_json(result, "peers.json", auto_unbox = TRUE, digits = 8, pretty = TRUE)
