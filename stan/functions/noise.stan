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
 * Put results on the latent scale, where the Gaussian process can be integrated out.
 *
 * For noisy yields this takes the link as straight around each condition's mean result. That is
 * exact below the middle and above the ceiling, and an approximation in the bend between them.
 *
 * @return The latent values; how many times `noise` each scatters by; and the log Jacobians
 */
tuple(vector, vector, vector) as_latent(vector y, vector link, int noisy, array[] int first_run) {
  if (!noisy) {
    return (to_latent(y, link), ones_vector(rows(y)), log_slope(y, link));
  }
  vector[2] middle = middle_of(link);
  vector[rows(y)] even = to_even(y, link);
  vector[rows(y)] centre = condition_means(even, first_run);
  vector[rows(y)] upper_half = middle[1] + middle[2] * fmax(centre, 0);
  vector[rows(y)] log_stretch = log_slope(upper_half, link) + log(middle[2]);
  return (fmin(centre, 0) + to_latent(upper_half, link) + exp(log_stretch) .* (even - centre),
          exp(log_stretch), log_stretch + log_slope(fmin(y, middle[1]), link));
}

/**
 * One run at each latent value and, if `noisy`, what endless repeats would average. That mean is by
 * three-point Gauss-Hermite quadrature.
 */
tuple(vector, vector) runs_rng(vector latent, real noise, vector link, int noisy) {
  if (!noisy) {
    return (to_yield(to_vector(normal_rng(latent, noise)), link), zeros_vector(0));
  }
  vector[2] middle = middle_of(link);
  vector[rows(latent)] typical = to_yield(latent, link);
  vector[rows(latent)] even = fmin(latent, 0) + fmax(typical - middle[1], 0) / middle[2];
  real step = sqrt(3) * noise;
  return (from_even(to_vector(normal_rng(even, noise)), link),
          (from_even(even - step, link) + 4 * typical + from_even(even + step, link)) / 6);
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
