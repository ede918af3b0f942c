# Arguments: the number of horizons, the rounds, and a file for the results. Prints the median seconds.
suppressMessages({
  library(survival)
  library(riskRegression)
})
arguments <- commandArgs(trailingOnly = TRUE)
count <- as.integer(arguments[1])
times <- if (count == 1) 1825 else seq(100, by = 100, length.out = count)
data.table::setDTthreads(1)

rows <- transform(survival::rotterdam, hormon = factor(hormon))
fit <- coxph(Surv(dtime, death) ~ hormon + age + grade + nodes + pgr, rows, ties = "breslow", x = TRUE, y = TRUE)
work <- function() {
  ate(fit, data = rows, treatment = "hormon", times = times, se = TRUE, band = count > 1, verbose = FALSE)
}
if (count == 1) invisible(work())
seconds <- numeric()
for (round in seq_len(as.integer(arguments[2]))) {
  seconds[round] <- system.time(found <- work())[["elapsed"]]
}
write.csv(found$diffRisk, arguments[3])
cat(median(seconds))
