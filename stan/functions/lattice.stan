// Exact joint forecasts from the Gaussian process, with no matrix over all the conditions.
// An edit to `level_correlation`, the link or the trend needs none here. Only a new term in
// `gp_covariance` would.
//
// Points are the fitted runs and then the new ones. They sit on a lattice whose axes are groups of
// factors, so their covariance is a Kronecker product of one small matrix for each axis.

/** A matrix of independent standard normals. */
matrix normals_rng(int n_rows, int n_columns) {
  return to_matrix(normal_rng(zeros_vector(n_rows * n_columns), 1), n_rows, n_columns);
}

/** The length of square tables of these sizes, laid end to end. */
int sum_of_squares(array[] int sizes) {
  int total = 0;
  for (n in sizes) {
    total += n * n;
  }
  return total;
}

/** The kinds of pair that each of `levels` makes with level `other`, for factor k. */
array[] int pairs_with(array[] int levels, int other, int k, array[] int n_levels,
                       array[] int pair_tables) {
  int start = sum_of_squares(n_levels[1:k - 1]) + (other - 1) * n_levels[k];
  array[size(levels)] int kinds;
  for (i in 1:size(levels)) {
    kinds[i] = pair_tables[start + levels[i]];
  }
  return kinds;
}

/** Factor k's level at each of these cells. */
array[] int levels_at(array[] int cell, int k, array[] int axis_size, array[] int factor_axis,
                      array[,] int axis_level) {
  int stride = 1;
  for (n in axis_size[1:factor_axis[k] - 1]) {
    stride *= n;
  }
  array[size(cell)] int levels;
  for (i in 1:size(cell)) {
    levels[i] = axis_level[k, (cell[i] - 1) %/% stride % axis_size[factor_axis[k]] + 1];
  }
  return levels;
}

/** The covariance among a few points, from their levels (by factor) and their cells. */
matrix covariance_among(array[,] int level, array[] int cell, vector scale, vector correlation,
                        array[] int n_levels, array[] int pair_tables) {
  int n = size(cell);
  matrix[n, n] cov;
  for (j in 1:n) {
    array[size(n_levels), j] int kinds;
    vector[j] same_condition;
    for (k in 1:size(n_levels)) {
      kinds[k] = pairs_with(level[k, 1:j], level[k, j], k, n_levels, pair_tables);
    }
    for (i in 1:j) {
      same_condition[i] = cell[i] == cell[j];
    }
    cov[1:j, j] = gp_covariance(scale, correlation, (kinds, same_condition));
    cov[j, 1:j] = cov[1:j, j]';
  }
  return cov;
}

/** The correlation between the positions on each axis: a square table an axis, end to end. */
vector axis_correlations(vector correlation, array[] int n_levels, array[] int pair_tables,
                         array[] int axis_size, array[] int factor_axis, array[,] int axis_level) {
  vector[sum_of_squares(axis_size)] tables = ones_vector(sum_of_squares(axis_size));
  for (k in 1:size(n_levels)) {
    int n = axis_size[factor_axis[k]];
    int start = sum_of_squares(axis_size[1:factor_axis[k] - 1]);
    array[n] int levels = axis_level[k, 1:n];
    for (j in 1:n) {
      tables[start + 1:start + n] .*= correlation[pairs_with(levels, levels[j], k, n_levels, pair_tables)];
      start += n;
    }
  }
  return tables;
}

/**
 * Multiply by the Kronecker product of the axes' tables, or by its square root, without forming it.
 *
 * @param values One row for each cell of the lattice, one column for each surface
 * @return One row for each surface, one column for each cell
 */
matrix kronecker_times(vector tables, array[] int axis_size, matrix values, int use_root) {
  matrix[rows(values), cols(values)] turned = values;
  int start = 1;
  for (n in axis_size) {
    matrix[n, n] table = to_matrix(segment(tables, start, n * n), n, n);
    if (use_root) {
      table = cholesky_decompose(add_diag(table, 2e-8));  // it may be singular
    }
    // Multiply along the first axis, and move that axis to the end.
    turned = to_matrix(to_matrix(turned, n, num_elements(values) %/% n)' * table', rows(values), cols(values));
    start += n * n;
  }
  return to_matrix(turned, cols(values), rows(values));
}

/** Add each row of `values` into the row of a table that `cell` gives for it. */
matrix sum_by_cell(matrix values, array[] int cell, int n_cells) {
  matrix[n_cells, cols(values)] total = rep_matrix(0, n_cells, cols(values));
  for (i in 1:rows(values)) {
    total[cell[i]] += values[i];
  }
  return total;
}

/** For each point, the first one that lies in the same cell. */
array[] int first_in_cell(array[] int cell, int n_cells) {
  array[n_cells] int first;
  for (back in 0:size(cell) - 1) {
    first[cell[size(cell) - back]] = size(cell) - back;
  }
  return first[cell];
}

/**
 * Draw surfaces from the prior, then correct each by its miss at the first points, where the
 * residuals are known (Matheron's rule). The parts are those of `gp_covariance`, and any linear `terms`.
 *
 * @param known One column of residuals for each surface
 * @param precision Of those residuals, noise included
 * @return One row for each surface, one column for each point
 */
matrix surfaces_rng(matrix known, matrix precision, vector noise, vector scale, matrix terms,
                    vector tables, array[] int axis_size, array[] int cell) {
  int n_known = rows(known);
  int S = cols(known);
  int n_points = size(cell);
  int n_cells = prod(axis_size);
  array[scale[3] > 0 ? n_points : 0] int first_alike;

  matrix[S, n_points] surface = rep_matrix(scale[1] * normals_rng(S, 1)[, 1], n_points)
                                + scale[2] * kronecker_times(tables, axis_size, normals_rng(n_cells, S), 1)[, cell];
  if (scale[3] > 0) {
    first_alike = first_in_cell(cell, n_cells);
    surface += scale[3] * normals_rng(S, n_points)[, first_alike];
  }
  if (cols(terms) > 0) {
    surface += scale[4] * normals_rng(S, cols(terms)) * terms';
  }
  if (n_known == 0) {
    return surface;
  }

  matrix[n_known, S] pull
      = precision * (known - surface[, 1:n_known]' - diag_pre_multiply(noise, normals_rng(n_known, S)));
  surface += rep_matrix(square(scale[1]) * (pull' * ones_vector(n_known)), n_points)
             + square(scale[2]) * kronecker_times(tables, axis_size, sum_by_cell(pull, cell, n_cells), 0)[, cell];
  if (scale[3] > 0) {
    surface += square(scale[3]) * sum_by_cell(pull, first_alike, n_points)[first_alike]';
  }
  if (cols(terms) > 0) {
    surface += square(scale[4]) * (pull' * terms[1:n_known]) * terms';
  }
  return surface;
}

/**
 * The residuals of a simulated round, with censored ones drawn, and an unbiased estimate of its
 * density. Together they make an importance sample.
 *
 * @param miss Each result or limit, less its forecast from the screen
 * @param L Cholesky factor of that forecast's covariance
 */
tuple(vector, real) simulated_round_rng(vector miss, array[] int cens, vector log_jacobian, matrix L) {
  vector[rows(miss)] whitened = zeros_vector(rows(miss));
  real log_density = 0;
  for (i in 1:rows(miss)) {
    real z = (miss[i] - L[i] * whitened) / L[i, i];
    real own = censored_log_density(z, cens[i], log_jacobian[i] - log(L[i, i]));
    whitened[i] = cens[i] == 0 ? z : within_tail(own, cens[i], std_normal_rng());
    log_density += own;
  }
  return (L * whitened, log_density);
}

/**
 * Forecast the new runs. The program must define `to_latent`, `to_yield` and `log_slope`.
 *
 * @param S How many joint draws to make
 * @param fitted The results `y` on the latent scale, from `as_latent`
 * @param link The parameters of those three functions
 * @param trend The prior mean of the latent value, at the fitted runs and then the new ones
 * @param scale, correlation As for `gp_covariance`
 * @param terms A column for each linear term, with a row for each fitted and new run
 * @param noise, noisy Each fitted run's scatter; see functions/noise.stan
 * @param lattice, simulated See data/lattice.stan
 * @return The draws of the new runs' latent values, without their scatter; `y` with its censored
 *   runs filled in; each run's leave-one-out log density and probability integral transform; and
 *   the log density of each draw's simulated round
 */
tuple(matrix, vector, vector, vector, vector) forecast_rng(
    int S, vector y, tuple(vector, vector, vector, real) fitted, array[] int cens, vector tail_z, vector link,
    vector trend, vector scale, vector correlation, matrix terms, vector noise, int noisy,
    tuple(array[] int, array[] int, array[] int, array[,] int, array[] int, array[] int, array[,] int, array[] int) lattice,
    tuple(array[] vector, array[,] int) simulated) {
  int N = rows(y);
  int n_simulated = size(simulated.1);
  int n_known = N + n_simulated;

  // The screen.
  real usual_noise = sqrt(dot_self(noise) / max(N, 1));
  vector[n_known] known_noise = append_row(noise .* fitted.3, rep_vector(usual_noise, n_simulated));
  matrix[n_known, n_known] cov = add_diag(
      covariance_among(lattice.4, lattice.8[1:n_known], scale, correlation, lattice.2, lattice.3),
      square(known_noise));
  if (cols(terms) > 0 && n_known > 0) {
    cov += square(scale[4]) * tcrossprod(terms[1:n_known]);
  }
  vector[N] residual = fitted.1 - trend[1:N];
  matrix[N, N] precision = precision_of(cov[1:N, 1:N]);
  vector[N] filled = filled_screen(residual, cens, tail_z, cov[1:N, 1:N], lattice.1);
  if (N > 256 || size(lattice.1) > 1) {  // large enough for an approximate fit
    filled = censored_gibbs_rng(filled, residual, cens, precision, 30);
  }
  vector[N] log_lik, pit;
  if (N > 0) {
    (log_lik, pit) = leave_one_out_rng(residual, filled, cens, precision, fitted.2);
  }

  // What each surface must pass through: the screen, and its own simulated round.
  matrix[n_known, S] known;
  known[1:N] = rep_matrix(filled, S);
  vector[n_simulated > 0 ? S : 0] simulated_log_lik;
  if (n_simulated > 0) {
    matrix[n_simulated, N] cross = cov[N + 1:, 1:N];
    vector[n_simulated] expected = cross * (precision * filled);
    matrix[n_simulated, n_simulated] L
        = cholesky_decompose(cov[N + 1:, N + 1:] - quad_form_sym(precision, cross'));
    for (s in 1:S) {
      vector[n_simulated] result = to_vector(simulated.1[, s]);
      if (noisy) {  // L has only `usual_noise`, so the rest of a high result's error is drawn
        vector[n_simulated] even = to_even(result, link);
        result = from_even(to_vector(normal_rng(even, usual_noise * share_left(even, link, 1))), link);
      }
      tuple(vector[n_simulated], real) drawn = simulated_round_rng(
          to_latent(result, link) - trend[N + 1:n_known] - expected, simulated.2[, s], log_slope(result, link), L);
      known[N + 1:, s] = expected + drawn.1;
      simulated_log_lik[s] = drawn.2;
    }
  }

  matrix[S, rows(trend)] surface = surfaces_rng(
      known, n_simulated > 0 ? precision_of(cov) : precision, known_noise, scale, terms,
      axis_correlations(correlation, lattice.2, lattice.3, lattice.5, lattice.6, lattice.7), lattice.5, lattice.8);
  vector[N] y_filled = noisy ? from_even(to_even(y, link) + filled - residual, link)
                             : to_yield(filled + trend[1:N], link);
  return (surface[, N + 1:] + rep_matrix(trend[N + 1:]', S), y_filled, log_lik, pit, simulated_log_lik);
}
