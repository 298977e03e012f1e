// How a run scatters about its condition's true yield. The program must define the link.
//
// The link squeezes everything near the ceiling, but an assay's error does not shrink there. So when
// yields are `noisy`, a run's error is normal on the even scale: the latent scale up to the middle
// of the link, and from there a straight line in points of yield.

/** The yield at the middle of the link, and the points of yield in one latent unit there. */
vector middle_of(vector link) {
  vector[1] middle = to_yield([0]', link);
  return [middle[1], exp(-log_slope(middle, link)[1])]';
}

vector to_even(vector y, vector link) {
  vector[2] middle = middle_of(link);
  return to_latent(fmin(y, middle[1]), link) + fmax(y - middle[1], 0) / middle[2];
}

vector from_even(vector even, vector link) {
  return to_yield(fmin(even, 0), link) + middle_of(link)[2] * fmax(even, 0);
}

/** The even value of each true latent value. */
vector even_at(vector latent, vector link) {
  vector[2] middle = middle_of(link);
  return fmin(latent, 0) + (to_yield(fmax(latent, 0), link) - middle[1]) / middle[2];
}

/** The log of how many latent units one even unit spans. It is 0 up to the middle. */
vector log_stretch(vector even, vector link) {
  vector[2] middle = middle_of(link);
  return log_slope(middle[1] + middle[2] * fmax(even, 0), link) + log(middle[2]);
}

/**
 * The share of a run's error that is left when a share `supplied` of it is put on the latent scale,
 * where the link squeezes it. Never 0.
 */
vector share_left(vector even, vector link, real supplied) {
  return sqrt(1.03 - square(supplied) * fmin(exp(-2 * log_stretch(even, link)), 1));
}

/** For each run, the mean over the runs of its condition, given the first run of each. */
vector condition_means(vector values, array[] int first_run) {
  vector[rows(values)] total = zeros_vector(rows(values));
  array[rows(values)] int count = zeros_int_array(rows(values));
  for (i in 1:rows(values)) {
    total[first_run[i]] += values[i];
    count[first_run[i]] += 1;
  }
  return total[first_run] ./ to_vector(count[first_run]);
}

/**
 * Put results on the latent scale, where their error is integrated out with the Gaussian process.
 *
 * The link squeezes that error near the ceiling. So each leading condition keeps only a small part
 * of it there, and has a parameter for the rest of the error in its mean result.
 *
 * @param first_run For each run, the first of its condition
 * @param leaders The first run of each leading condition, and its number of runs
 * @param leader_z Those parameters
 * @return The latent values, their log Jacobians, the share of each run's noise that is left to be
 *   integrated out, and the log density of `leader_z`
 */
tuple(vector, vector, vector, real) as_latent(
    vector y, vector link, real noise, int noisy, array[] int first_run,
    tuple(array[] int, vector) leaders, vector leader_z) {
  vector[rows(y)] kept = ones_vector(rows(y));
  if (!noisy) {
    return (to_latent(y, link), log_slope(y, link), kept, 0);
  }
  vector[rows(y)] even = to_even(y, link);
  vector[rows(y)] mean_even = condition_means(even, first_run);
  vector[rows(y)] mean_latent = fmin(mean_even, 0) + to_latent(from_even(fmax(mean_even, 0), link), link);

  // The link is nearly straight over 0.3 latent units, so no more than that is kept.
  real share = inv_sqrt(1 + square(noise / 0.3));
  vector[rows(leader_z)] measured = mean_even[leaders.1];
  vector[rows(leader_z)] error = noise * share_left(measured + share * noise, link, share) ./ sqrt(leaders.2);
  kept[leaders.1] = rep_vector(share, rows(leader_z));
  kept = kept[first_run];

  // Only the sampler's coordinates: where each would lie if its latent value were about 2 +- 2.
  vector[rows(leader_z)] precision = inv_square(error .* exp(log_stretch(measured, link)));
  vector[rows(leader_z)] spread = inv_sqrt(precision + 0.25);
  mean_latent[leaders.1] = square(spread) .* (precision .* mean_latent[leaders.1] + 0.5) + spread .* leader_z;

  vector[rows(y)] unbiased = mean_even;
  unbiased[leaders.1] = even_at(mean_latent[leaders.1], link);
  vector[rows(y)] stretch = log_stretch(unbiased, link);
  vector[rows(y)] log_jacobian = log_slope(fmin(y, middle_of(link)[1]), link);
  for (i in 1:rows(y)) {
    log_jacobian[i] += first_run[i] == i ? stretch[i] : log(kept[i]);
  }
  return (mean_latent[first_run] + kept .* (even - mean_even), log_jacobian, kept,
          normal_lpdf(measured | unbiased[leaders.1], error) + sum(log(spread) - stretch[leaders.1]));
}

/**
 * One run at each latent value and, if `noisy`, what endless repeats would average. That mean is by
 * three-point Gauss-Hermite quadrature.
 */
tuple(vector, vector) runs_rng(vector latent, real noise, vector link, int noisy) {
  if (!noisy) {
    return (to_yield(to_vector(normal_rng(latent, noise)), link), zeros_vector(0));
  }
  vector[rows(latent)] even = even_at(latent, link);
  real step = sqrt(3) * noise;
  return (from_even(to_vector(normal_rng(even, noise)), link),
          (from_even(even - step, link) + 4 * from_even(even, link) + from_even(even + step, link)) / 6);
}

/**
 * The prior of `noise`.
 *
 * @param noisy 0 if nothing tells a run's error from the scatter that a condition's runs share
 * @param assay_error The stated sd of repeats at 50% and above; 0 if none. At a share p under a half
 *   it is 4 p (1 - p) times that, which matters only if the ceiling is so low
 * @param whole Mean and sd of the log, for both kinds of scatter together
 * @param repeats The same for a run's error alone
 */
real noise_prior_lpdf(real noise, int noisy, real assay_error, vector link, vector whole, vector repeats) {
  if (!noisy) {
    return lognormal_lpdf(noise | whole[1], whole[2]);
  } else if (assay_error == 0) {
    return lognormal_lpdf(noise | repeats[1], repeats[2]);
  }
  real share = fmin(link[1] / 100, 0.5);
  real stated = 4 * share * (1 - share) * assay_error / middle_of(link)[2];
  return lognormal_lpdf(noise | log(hypot(stated, 0.025)), 0.15);  // clear of its lower bound
}
