// The density of the screen on the latent scale, with every effect integrated out.

vector[n_fitted] latent = to_latent(y[1:n_fitted], link);  // censored rows are filled in below
real latent_log_density = 0;

{
  vector[n_patterns] pattern_cov = rep_vector(square(prior_intercept[2]), n_patterns);
  if (max(main_cov) > 0) {
    for (f in 1:n_factors) {
      pattern_cov += main_cov[pattern_gap[f]];
    }
  }
  for (p in 1:n_pairs) {
    pattern_cov += square(pair_scale[p]) * (zero_sum_cov[pattern_gap[pair[p, 1]]]
                                            .* zero_sum_cov[pattern_gap[pair[p, 2]]]);
  }
  if (product_scale > 0) {
    vector[n_patterns] product = rep_vector(square(product_scale), n_patterns);
    for (f in 1:n_factors) {
      product .*= product_cov[pattern_gap[f]];
    }
    pattern_cov += product;
  }
  if (own_variance > 0 && n_patterns > 0) {
    pattern_cov[1] += own_variance;  // the first pattern is a condition against itself
  }

  vector[n_fitted] centre = prior_intercept[1] + latent_trend[1:n_fitted];
  int first = 1;
  int first_entry = 1;
  int first_depth = 1;
  for (b in 1:n_blocks) {
    int n = block_size[b];
    int last = first + n - 1;
    matrix[n, n] cov = add_diag(to_matrix(pattern_cov[segment(row_pattern, first_entry, n * n)], n, n),
                                noise_variance(row_noise[first:last], prior_intercept[2]));
    tuple(vector[n], real) filled
        = censored_normal(latent[first:last] - centre[first:last], side[first:last],
                          depth[first_depth:first_depth + block_censored[b] - 1], cov);
    latent[first:last] = centre[first:last] + filled.1;
    latent_log_density += filled.2;
    first += n;
    first_entry += n * n;
    first_depth += block_censored[b];
  }
}
