// Draw whole surfaces from the prior, then correct each by its miss on the screen. The result is an
// exact draw from the posterior, and no matrix over all the conditions is ever formed.

matrix[n_surfaces, n_points] surface
    = rep_matrix(prior_intercept[1] + prior_intercept[2] * normals_rng(n_surfaces, 1)[, 1], n_points);
matrix[n_known, n_known] cov = rep_matrix(square(prior_intercept[2]), n_known, n_known);
array[n_factors, n_known] int row_level = point_level[, 1:n_known];
int n_cells = prod(axis_size);
int n_mains = max(main_cov) > 0 ? n_factors : 0;

// Step 1: the prior, term by term.
for (f in 1:n_mains) {
  matrix[n_levels[f], n_levels[f]] levels
      = between_levels(main_cov, level_gap, level_gap_start[f], n_levels[f]);
  surface += along_axis(root(levels), normals_rng(n_levels[f], n_surfaces))[, point_level[f]];
  cov += levels[row_level[f], row_level[f]];
}
for (p in 1:n_pairs) {
  int f = pair[p, 1];
  int g = pair[p, 2];
  matrix[n_surfaces, n_levels[f] * n_levels[g]] effect
      = zero_sum_tables(normals_rng(n_levels[f] * n_levels[g], n_surfaces), n_levels[f], n_levels[g]);
  surface += pair_scale[p] * effect[, table_cell(point_level[f], point_level[g], n_levels[f])];
  cov += square(pair_scale[p]) * (zero_sum(n_levels[f])[row_level[f], row_level[f]]
                                  .* zero_sum(n_levels[g])[row_level[g], row_level[g]]);
}
vector[product_scale > 0 ? sum_of_squares(axis_size) : 0] axis_cov;  // a square table an axis
if (product_scale > 0) {
  matrix[n_known, n_known] product = rep_matrix(square(product_scale), n_known, n_known);
  int start = 1;
  for (a in 1:n_axes) {
    int n = axis_size[a];
    matrix[n, n] positions = rep_matrix(1, n, n);
    for (f in 1:n_factors) {
      if (factor_axis[f] == a) {
        matrix[n_levels[f], n_levels[f]] levels
            = between_levels(product_cov, level_gap, level_gap_start[f], n_levels[f]);
        positions .*= levels[axis_level[f, 1:n], axis_level[f, 1:n]];
        product .*= levels[row_level[f], row_level[f]];
      }
    }
    axis_cov[start:start + n * n - 1] = to_vector(positions);
    start += n * n;
  }
  surface += product_scale
             * kronecker_times(axis_cov, axis_size, normals_rng(n_cells, n_surfaces), 1)[, point_cell];
  cov += product;
}
if (own_variance > 0) {
  surface += sqrt(own_variance) * normals_rng(n_surfaces, n_points)[, twin];
  cov += own_variance * identity_matrix(n_known)[twin[1:n_known], twin[1:n_known]];
}
real run_noise = sqrt(mean(square(row_noise)));  // of a reaction not yet run
vector[n_known] row_variance
    = noise_variance(append_row(row_noise, rep_vector(run_noise, n_simulated)), prior_intercept[2]);
cov = add_diag(cov, row_variance);

// Step 2: each row given the others.
vector[n_rows] centre = prior_intercept[1] + latent_trend[1:n_rows];
vector[n_rows] bound = to_latent(y, link) - centre;
vector[n_rows] residual = append_row(latent - centre[1:n_fitted], bound[n_fitted + 1:n_rows]);
matrix[n_fitted, n_fitted] precision = inverse_of(cov[1:n_fitted, 1:n_fitted]);
if (n_blocks > 1) {
  // Each block filled in its censored rows alone; let the whole screen revise them.
  residual[1:n_fitted] = censored_gibbs_rng(residual[1:n_fitted], bound, side, precision, 30);
}
{
  tuple(vector[n_rows], vector[n_rows]) given_rest
      = given_others(residual[1:n_fitted], cov[1:n_rows, 1:n_rows], precision);
  vector[n_rows] slope = log_slope(y, link);
  for (i in 1:n_rows) {
    real z = (bound[i] - given_rest.1[i]) / given_rest.2[i];
    log_lik[i] = censored_log_density(z, side[i], slope[i] - log(given_rest.2[i]));
    pit[i] = censored_pit_rng(z, side[i]);
  }
}

// Step 3: what each surface must pass through. That is the screen, and its own simulated round.
int n_given = n_fitted + n_simulated;
matrix[n_given, n_surfaces] given;
given[1:n_fitted] = rep_matrix(residual[1:n_fitted], n_surfaces);
if (n_simulated > 0) {
  matrix[n_simulated, n_fitted] cross = cov[n_fitted + 1:, 1:n_fitted];
  vector[n_simulated] expected = cross * (precision * residual);
  matrix[n_simulated, n_simulated] spread_root
      = cholesky_decompose(cov[n_fitted + 1:, n_fitted + 1:] - quad_form_sym(precision, cross'));
  vector[n_simulated] forecast = expected + prior_intercept[1] + latent_trend[n_fitted + 1:n_given];
  for (s in 1:n_surfaces) {
    vector[n_simulated] result = to_vector(simulated_y[, s]);
    tuple(vector[n_simulated], real) filled = censored_normal_rng(
        to_latent(result, link) - forecast, simulated_side[, s], log_slope(result, link), spread_root);
    given[n_fitted + 1:, s] = expected + filled.1;
    simulated_log_lik[s] = filled.2;
  }
}

// Step 4: the correction, term by term.
if (n_given > 0) {
  matrix[n_given, n_surfaces] miss
      = given + prior_intercept[1] - surface[, 1:n_given]'
        - diag_pre_multiply(sqrt(row_variance[1:n_given]), normals_rng(n_given, n_surfaces));
  matrix[n_given, n_surfaces] pull = (n_simulated > 0 ? inverse_of(cov) : precision) * miss;

  surface += rep_matrix(square(prior_intercept[2]) * (pull' * ones_vector(n_given)), n_points);
  for (f in 1:n_mains) {
    surface += along_axis(between_levels(main_cov, level_gap, level_gap_start[f], n_levels[f]),
                          sum_by_cell(pull, row_level[f], n_levels[f]))[, point_level[f]];
  }
  for (p in 1:n_pairs) {
    int f = pair[p, 1];
    int g = pair[p, 2];
    array[n_points] int cell = table_cell(point_level[f], point_level[g], n_levels[f]);
    surface += square(pair_scale[p])
               * zero_sum_tables(sum_by_cell(pull, cell, n_levels[f] * n_levels[g]), n_levels[f],
                                 n_levels[g])[, cell];
  }
  if (product_scale > 0) {
    surface += square(product_scale)
               * kronecker_times(axis_cov, axis_size, sum_by_cell(pull, point_cell, n_cells), 0)[, point_cell];
  }
  if (own_variance > 0) {
    surface += own_variance * sum_by_cell(pull, twin, n_points)[twin]';
  }
}

// Step 5: the trend and the noise, and back to yields.
surface += rep_matrix(latent_trend', n_surfaces);
watched_latent = surface[1, n_rows + 1:n_rows + n_watched]';
if (noisy) {
  // The mean over repeat noise, by three-point Gauss-Hermite quadrature.
  vector[n_surfaces * n_candidates] at = to_vector(surface[, n_rows + 1:n_points]);
  real step = sqrt(3) * run_noise;
  true_draws = to_matrix((to_yield(at - step, link) + 4 * to_yield(at, link) + to_yield(at + step, link)) / 6,
                         n_surfaces, n_candidates);
}
surface += scatter;
yield_draws = to_matrix(to_yield(to_vector(surface[, n_rows + 1:n_points]), link), n_surfaces, n_candidates);
y_rep = to_yield(surface[1, 1:n_rows]', link);
y_filled = y;
y_filled[1:n_fitted] = to_yield(residual[1:n_fitted] + centre[1:n_fitted], link);
