# Simulate scores and store pROC's, epiR's and glm's results: Rscript make_diagnostics.R, in this folder.

set.seed(1)
y <- rbinom(150, 1, 0.25)
marker <- rnorm(150) + 1.3 * y
scores <- list(
  smooth = round(marker, 4), tied = round(marker + rnorm(150)), votes = as.numeric(marker > 1),
  reversed = round(rnorm(150) - 0.5 * y, 2), strong = round(marker + 2.5 * y, 2)
)
curves <- lapply(scores, function(score) pROC::roc(y, score, levels = 0:1, direction = "<"))
auc <- lapply(curves, function(curve) as.numeric(pROC::ci.auc(curve, conf.level = 0.9))[c(2, 1, 3)])
paired <- lapply(curves[-1], function(curve) {
  test <- pROC::roc.test(curves$smooth, curve, method = "delong", paired = TRUE)
  list(p_value = test$p.value, limits = as.numeric(test$conf.int))
})
detection <- lapply(curves, function(curve) max(curve$sensitivities[curve$specificities >= 0.9]))

# Counts: true positives, false positives, false negatives, true negatives.
counts <- list(
  c(43, 35, 13, 243), c(3, 1, 2, 4), c(10, 0, 5, 40), c(12, 7, 0, 30), c(0, 6, 9, 20),
  c(5, 8, 3, 0), c(0, 0, 7, 21), c(7, 21, 0, 0), c(9, 0, 0, 14)
)
statistics <- c("se", "sp", "lr.pos", "lr.neg", "pv.pos", "pv.neg", "youden")
tables <- list()
for (cells in counts) for (level in c(0.95, 0.8)) {
  detail <- suppressWarnings(epiR::epi.tests(cells, conf.level = level))$detail
  rows <- detail[match(statistics, detail$statistic), c("est", "lower", "upper")]
  tables[[length(tables) + 1]] <- list(counts = cells, level = level, rows = unname(as.matrix(rows)))
}

risk <- round(plogis(2 * marker - 2), 5)
wald <- function(fit, term) unname(c(coef(fit)[term], confint.default(fit)[term, ]))
calibration <- list(
  risk = risk,
  intercept = wald(glm(y ~ offset(qlogis(risk)), family = binomial, epsilon = 1e-14), 1),
  slope = wald(glm(y ~ qlogis(risk), family = binomial, epsilon = 1e-14), 2)
)

versions <- lapply(c(base = "base", pROC = "pROC", epiR = "epiR"), function(p) format(packageVersion(p)))
jsonlite::write_json(
  list(
    versions = versions, y = y, scores = scores, auc = auc, paired = paired, detection = detection,
    tables = tables, calibration = calibration
  ),
  "diagnostics.json", auto_unbox = TRUE, digits = I(11), na = "string"
)
