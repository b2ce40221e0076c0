# Simulate a small data set and store glmnet's paths on it: Rscript make_glmnet.R, in this folder.

library(glmnet)
glmnet.control(fdev = 0, devmax = 1)
set.seed(1)
n <- 120
x <- round((matrix(rnorm(n * 6), n) + rnorm(n)) %*% diag(c(1, 10, 0.1, 3, 1, 50)) + 5, 3)
eta <- drop(scale(x) %*% c(1.5, -1, 0.7, 0, 0, 0))
data <- list(
  x = x, gaussian = round(eta + rnorm(n), 3), binomial = rbinom(n, 1, plogis(eta - 0.5)),
  weight = round(runif(n, 0.2, 3), 2), fold = rep_len(1:4, n)
)
lambda <- c(0.5, 0.2, 0.1, 0.05, 0.02, 0.005, 0.001)

# glmnet scales a Gaussian y, which changes the meaning of its ridge term: that case is left out.
cases <- expand.grid(
  family = c("gaussian", "binomial"), alpha = c(1, 0.4, 0), positive = c(FALSE, TRUE),
  stringsAsFactors = FALSE
)
cases <- cases[cases$family == "binomial" | cases$alpha == 1, ]
fits <- lapply(seq_len(nrow(cases)), function(i) {
  case <- cases[i, ]
  fit <- cv.glmnet(
    x, data[[case$family]], family = case$family, alpha = case$alpha, weights = data$weight,
    lower.limits = if (case$positive) 0 else -Inf, lambda = lambda, foldid = data$fold, thresh = 1e-20
  )
  c(as.list(case), list(path = t(as.matrix(coef(fit$glmnet.fit))), cvm = fit$cvm))
})
plain <- glm(data$binomial ~ x, family = quasibinomial, weights = data$weight, epsilon = 1e-14)
versions <- list(R = as.character(getRversion()), glmnet = as.character(packageVersion("glmnet")))
jsonlite::write_json(
  list(versions = versions, data = data, lambda = lambda, fits = fits, glm = unname(coef(plain))),
  "glmnet.json", auto_unbox = TRUE, digits = I(11)
)
