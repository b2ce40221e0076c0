# Evaluate each published formula for fetal weight on two made-up scans, and write efw.csv.
# Run `Rscript efw.R` in this folder. Lengths are in centimetres, as the formulas were published;
# efw_formulas() gives their citations.
scans <- data.frame(
  BPD = c(7.1, 9.2), HC = c(26.4, 33), AC = c(24.1, 33.5), FL = c(5.3, 7.3),
  MAD = c(7.6, 10.6), APAD = c(7.8, 10.9), TAD = c(7.4, 10.3), TTD = c(7.5, 10.4),
  FTA = c(46, 89), MW = c(62, 81), GA_DAYS = c(196, 266)
)
grams <- with(scans, rbind(
  campbell_1975_ac = 1000 * exp(-4.564 + 0.282*AC - 0.00331*AC^2),
  hadlock_1984_ac = exp(2.695 + 0.253*AC - 0.00275*AC^2),
  jordaan_1983_ac = 10^(0.6328 + 0.1881*AC - 0.0043*AC^2 + 0.000036239*AC^3),
  warsof_1977_ac = 10^(1.1633 + 0.092*AC - 0.000019*AC^3),
  higginbottom_1975_ac = 0.0816*AC^3,
  hadlock_1985_ac_fl = 10^(1.304 + 0.05281*AC + 0.1938*FL - 0.004*AC*FL),
  woo_1985_ac_fl = 10^(0.59 + 0.08*AC + 0.28*FL - 0.00716*AC*FL),
  warsof_1986_ac_fl = exp(2.792 + 1.08*FL + 0.0036*AC^2 - 0.027*AC*FL),
  vintzileos_1987_bpd_ac = 10^(1.879 + 0.084*BPD + 0.026*AC),
  warsof_1977_bpd_ac = 10^(1.401 + 0.144*BPD + 0.032*AC - 0.000111*AC*BPD^2),
  shepard_1982_bpd_ac = 10^(1.2508 + 0.166*BPD + 0.046*AC - 0.002646*BPD*AC),
  jordaan_1983_bpd_ac = 10^(1.8317 + 0.0377*AC + 0.0950*BPD - 0.0015*BPD*AC),
  hadlock_1984_bpd_ac = 10^(1.1134 + 0.05845*AC - 0.000604*AC^2 - 0.007365*BPD^2 + 0.000595*BPD*AC + 0.1694*BPD),
  woo_1985_bpd_ac = 10^(1.63 + 0.16*BPD + 0.00111*AC^2 - 0.0000859*BPD*AC^2),
  hsieh_1987_bpd_ac = 10^(2.1315 + 0.0056541*AC*BPD - 0.00015515*BPD*AC^2 + 0.000019782*AC^3 + 0.052594*BPD),
  hadlock_1984_hc_ac = 10^(1.182 + 0.0273*HC + 0.07057*AC - 0.00063*AC^2 - 0.0002184*HC*AC),
  jordaan_1983_hc_ac = 10^(0.9119 + 0.0488*HC + 0.0824*AC - 0.001599*HC*AC),
  jordaan_1983_bpd_hc_ac = 10^(2.3231 + 0.02904*AC + 0.0079*HC - 0.0058*BPD),
  hadlock_1985_bpd_ac_fl = 10^(1.335 - 0.0034*AC*FL + 0.0316*BPD + 0.0457*AC + 0.1623*FL),
  woo_1985_bpd_ac_fl = 10^(1.54 + 0.15*BPD + 0.00111*AC^2 - 0.0000764*BPD*AC^2 + 0.05*FL - 0.000992*FL*AC),
  shinozuka_1987_bpd_ac_fl = 0.23966*AC^2*FL + 1.6230*BPD^3,
  hsieh_1987_bpd_ac_fl = 10^(2.7193 + 0.0094962*AC*BPD - 0.1432*FL - 0.00076742*AC*BPD^2 + 0.001745*FL*BPD^2),
  hadlock_1985_hc_ac_fl = 10^(1.326 - 0.00326*AC*FL + 0.0107*HC + 0.0438*AC + 0.158*FL),
  combs_1993_hc_ac_fl = 0.23718*AC^2*FL + 0.03312*HC^3,
  ott_1986_hc_ac_fl = 10^(0.9339 + 0.04355*HC + 0.05394*AC - 0.0008582*HC*AC + 1.2594*FL/AC),
  hadlock_1985_bpd_hc_ac_fl = 10^(1.3596 + 0.0064*HC + 0.0424*AC + 0.174*FL + 0.00061*BPD*AC - 0.00386*AC*FL),
  intergrowth_2017_hc_ac = exp(5.084820 - 54.06633*(AC/100)^3 - 95.80076*(AC/100)^3*log(AC/100) + 3.136370*HC/100),
  persson_1986_bpd_mad_fl = 10^(-2.646 + 0.972*log10(10*BPD) + 1.743*log10(10*MAD) + 0.367*log10(10*FL)),
  persson_1986_bpd_mad = 10^(-2.830 + 1.321*log10(10*BPD) + 1.833*log10(10*MAD)),
  secher_1987_bpd_mad_ga = 0.0351*(10*MAD)^1.65*(10*BPD)^0.69*exp(0.00196*GA_DAYS),
  merz_1988_bpd_ac = -3200.40479 + 157.07186*AC + 15.90391*BPD^2,
  hansmann_bpd_ttd = 1000 * (0.515263 - 1.05775*BPD + 0.0930707*BPD^2 + 0.649145*TTD - 0.020562*TTD^2),
  schild_2004_hc_ac_fl = 5381.193 + 150.324*HC + 2.069*FL^3 + 0.0232*AC^3 - 6235.478*log10(HC),
  hart_2010_hc_ac_fl_mw = exp(7.6377445039 + 0.0002951035*MW + 0.003949464*HC + 0.005241529*AC + 0.048698624*FL),
  jsum_bpd_ac_fl = 1.07*BPD^3 + 0.30*AC^2*FL,
  tokyo_bpd_apad_tad_fl = 1.07*BPD^3 + 3.42*APAD*TAD*FL,
  osaka_bpd_fta_fl = 6.3 + 1.25647*BPD^3 + 3.50665*FTA*FL,
  ferrero_1994_ac_fl = 10^(0.77125 + 0.13244*AC - 0.12996*FL - 0.00173588*AC^2 + 0.00309212*AC*FL + 2.18984*FL/AC),
  roberts_1985_bpd_hc_ac_fl = 10^(1.6758 + 0.042478*BPD + 0.01604*HC + 0.01707*AC + 0.05216*FL),
  weiner_1985_hc_ac = 10^(1.6575 + 0.04035*HC + 0.01285*AC),
  weiner_1985_hc_ac_fl = 10^(1.6961 + 0.02253*HC + 0.01645*AC + 0.06439*FL)
))
colnames(grams) <- c("at_28_weeks", "at_38_weeks")
write.csv(data.frame(formula = rownames(grams), round(grams, 6)), "efw.csv", row.names = FALSE, quote = FALSE)
