// What `plateau` and `kinetics` share: a Gaussian process over the conditions, and its priors.

/**
 * The covariance between two runs, for each of several patterns:
 *
 *   scale[1]^2 + scale[2]^2 * product over factors of correlation + scale[3]^2 * (same condition)
 *
 * @param scale Standard deviations of the intercept, the surface, and a condition's own scatter
 * @param correlation For each kind of pair of levels, from `level_correlation`
 * @param patterns The kind of pair for each factor and pattern, and 1 where all are a level with itself
 */
vector gp_covariance(vector scale, vector correlation, tuple(array[,] int, vector) patterns) {
  vector[rows(patterns.2)] product = square(scale[2]) * correlation[patterns.1[1]];
  for (k in 2:size(patterns.1)) {
    product .*= correlation[patterns.1[k]];
  }
  if (scale[3] > 0) {
    product += square(scale[3]) * patterns.2;
  }
  return square(scale[1]) + product;
}

/**
 * Each predictor's coefficient in a surface of unit variance. What their squares leave goes to the
 * Gaussian process. A normal `free` gives a peak at zero and long tails, so a useless predictor
 * fades out and a good one is not held back.
 */
vector predictor_parts(vector free) {
  vector[rows(free)] against_the_rest = sinh(free) / 8;
  return against_the_rest / sqrt(1 + dot_self(against_the_rest));
}

/**
 * The prior of one run's scatter on the latent scale, which is at least 0.03.
 *
 * @param noisy 0 if nothing tells that from the scatter that a condition's runs share, so it is both
 * @param stated What the study's assay error comes to on the latent scale; 0 if it states none
 * @param whole Mean and sd of the log, for both kinds together
 * @param repeats The same for repeats alone
 */
real noise_prior_lpdf(real noise, int noisy, real stated, vector whole, vector repeats) {
  if (!noisy) {
    return lognormal_lpdf(noise | whole[1], whole[2]);
  } else if (stated == 0) {
    return lognormal_lpdf(noise | repeats[1], repeats[2]);
  }
  return lognormal_lpdf(noise - 0.03 | log(stated), 0.2);
}

/** The places of the runs that are not censored. */
array[] int observed_runs(array[] int cens) {
  return sort_indices_asc(abs(cens))[1:size(cens) - sum(abs(cens))];
}

/** The mean yield of endless repeats, by three-point Gauss-Hermite quadrature over their noise. */
vector mean_yield(vector latent, real noise, vector link) {
  real step = sqrt(3) * noise;
  return (to_yield(latent - step, link) + 4 * to_yield(latent, link) + to_yield(latent + step, link)) / 6;
}
