// A regression whose zero-sum normal effects are integrated out, and then recovered.
//
// With interactions, noise and effects explain the same scatter, and a sampler that moves every
// effect diverges. `scale` is (sd of the intercept, of each factor's effects, of each pair's).

/**
 * Map unbounded parameters to positive scales. Stan's usual exponential makes the tail of a
 * half-normal prior so steep that trajectories diverge in it, so this turns linear near `typical`.
 */
vector positive_jacobian(vector free, real typical) {
  jacobian += sum(log_inv_logit(free));
  return typical * log1p_exp(free);
}

/**
 * The covariance that the effects leave between two runs, once they are integrated out.
 *
 * A unit effect that sums to zero over n levels has covariance (same level) - 1 / n, and an
 * interaction has the product of two of those.
 *
 * @param same_level For each factor, 1 for each pair of runs that share its level, else 0
 */
vector effects_integrated_out(tuple(real, vector, vector) scale, array[] vector same_level,
                              array[] int n_levels, array[,] int pair) {
  vector[rows(same_level[1])] covariance = rep_vector(square(scale.1), rows(same_level[1]));
  for (k in 1:size(n_levels)) {
    covariance += square(scale.2[k]) * (same_level[k] - inv(n_levels[k]));
  }
  for (p in 1:size(pair)) {
    int a = pair[p, 1];
    int b = pair[p, 2];
    covariance += square(scale.3[p]) * ((same_level[a] - inv(n_levels[a])) .* (same_level[b] - inv(n_levels[b])));
  }
  return covariance;
}

/** The same for every two runs of the screen, with the noise added. */
matrix screen_covariance(tuple(real, vector, vector) scale, real noise, array[,] int level,
                         array[] int n_levels, array[,] int pair) {
  int N = size(level);
  matrix[N, N] cov;
  for (j in 1:N) {
    array[size(n_levels)] vector[j] same_level;
    for (k in 1:size(n_levels)) {
      for (i in 1:j) {
        same_level[k, i] = level[i, k] == level[j, k];
      }
    }
    cov[1:j, j] = effects_integrated_out(scale, same_level, n_levels, pair);
    cov[j, 1:j] = cov[1:j, j]';
  }
  return add_diag(cov, square(noise));
}

/** Give a table rows and columns that sum to zero. A single column is only centred. */
vector centred(vector table, int n_rows) {
  int n_columns = rows(table) %/% n_rows;
  matrix[n_rows, n_columns] cells = to_matrix(table, n_rows, n_columns);
  cells -= rep_matrix(ones_row_vector(n_rows) * cells / n_rows, n_rows);
  if (n_columns > 1) {
    cells -= rep_matrix(cells * ones_vector(n_columns) / n_columns, n_columns);
  }
  return to_vector(cells);
}

/**
 * Centre each table of effects, and multiply it by its scale.
 *
 * @param terms For each table, its one or two factors
 */
vector zero_sum(vector effects, vector scale, array[,] int terms, array[] int n_levels) {
  vector[rows(effects)] scaled;
  int first = 1;
  for (t in 1:size(terms)) {
    int last = first + prod(n_levels[terms[t]]) - 1;
    scaled[first:last] = scale[t] * centred(effects[first:last], n_levels[terms[t, 1]]);
    first = last + 1;
  }
  return scaled;
}

/** There may be none, and with a scalar sd Stan crashes on that. */
vector standard_normals_rng(int n) {
  return to_vector(normal_rng(zeros_vector(n), ones_vector(n)));
}

/** For each of n effects, the sum of `values` over the runs that have it. */
vector sum_by_place(vector values, array[,] int places, int n) {
  vector[n] total = zeros_vector(n);
  for (place in places) {
    for (i in 1:rows(values)) {
      total[place[i]] += values[i];
    }
  }
  return total;
}

/**
 * One exact draw of the intercept, main effects and interactions, given the screen. They are drawn
 * from their prior, then corrected by their miss on the screen (Matheron's rule). The program must
 * define `regression`.
 *
 * @param residual The latent results, censored ones filled in, less the intercept's prior mean
 * @param L Cholesky factor of `screen_covariance`
 */
tuple(real, vector, vector) effects_rng(vector residual, matrix L, real intercept_mean,
                                        tuple(real, vector, vector) scale, real noise,
                                        array[,] int level, array[] int n_levels, array[,] int pair) {
  int N = rows(residual);
  int K = size(n_levels);
  int n_main = sum(n_levels);
  int n_interactions = count_interactions(n_levels, pair);
  array[K, 1] int single;
  single[, 1] = linspaced_int_array(K, 1, K);

  real shift = normal_rng(0, scale.1);
  vector[n_main] main_effect = zero_sum(standard_normals_rng(n_main), scale.2, single, n_levels);
  vector[n_interactions] interaction = zero_sum(standard_normals_rng(n_interactions), scale.3, pair, n_levels);
  if (N > 0) {
    array[K, N] int main_at = main_places(level, n_levels);
    array[size(pair), N] int interaction_at = interaction_places(level, n_levels, pair);
    vector[N] miss = residual - regression(shift, main_effect, interaction, main_at, interaction_at)
                     - noise * standard_normals_rng(N);
    vector[N] pull = mdivide_right_tri_low(mdivide_left_tri_low(L, miss)', L)';
    shift += square(scale.1) * sum(pull);
    main_effect += zero_sum(sum_by_place(pull, main_at, n_main), square(scale.2), single, n_levels);
    interaction += zero_sum(sum_by_place(pull, interaction_at, n_interactions), square(scale.3), pair, n_levels);
  }
  return (intercept_mean + shift, main_effect, interaction);
}
