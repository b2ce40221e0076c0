# Time cv.glmnet: Rscript benchmarks/penalized_paths.R data.csv family min_ratio repeats
#
# The file has the predictors, y and fold as columns. The last line printed is JSON. glmnet
# keeps its defaults, so it has a looser tolerance than ours and may end its path early.

suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1])
x <- as.matrix(data[setdiff(names(data), c("y", "fold"))])

times <- numeric(as.integer(arguments[4]))
for (i in seq_along(times)) {
  time <- system.time(fit <- cv.glmnet(
    x, data$y, family = arguments[2], foldid = data$fold, lambda.min.ratio = as.numeric(arguments[3])
  ))
  times[i] <- time[["user.self"]] + time[["sys.self"]]
}
cat(jsonlite::toJSON(list(cpu_seconds = min(times), risk = min(fit$cvm)), auto_unbox = TRUE, digits = 8), "\n")
