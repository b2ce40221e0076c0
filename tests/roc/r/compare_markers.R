# Simulate two correlated markers, rounded so that they have ties, and compare them with pROC.
# Writes markers.csv and markers.json.
suppressMessages({library(pROC); library(jsonlite)})
set.seed(1)
case <- rep(0:1, c(400, 200))
common <- rnorm(600)
markers <- data.frame(case, u = round(10 + 1.2 * case + (1 + 0.3 * case) * common, 1),
                      v = round(10 + 0.7 * case + 0.8 * common + 0.6 * rnorm(600), 1))
write.csv(markers, "markers.csv", row.names = FALSE)

u <- roc(case, markers$u, direction = "<", quiet = TRUE)
v <- roc(case, markers$v, direction = "<", quiet = TRUE)
normal <- smooth(u, method = "fitdistr", n = 4096)
fpr <- c(0.05, 0.1, 0.3, 0.6)
best <- coords(normal, "best", best.method = "youden", ret = c("sensitivity", "specificity"))
result <- list(
  version = as.character(packageVersion("pROC")),
  delong = list(difference = as.numeric(u$auc - v$auc), sd = sqrt(var(u) + var(v) - 2 * cov(u, v)),
                unpaired_sd = sqrt(var(u) + var(v))),
  binormal = list(fpr = fpr,
                  sensitivity = coords(normal, 1 - fpr, "specificity", ret = "sensitivity")[[1]]),
  youden = as.list(best))
write_json(result, "markers.json", auto_unbox = TRUE, digits = 8, pretty = TRUE)
