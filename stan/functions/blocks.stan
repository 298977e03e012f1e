// How high or low each day or plate reads. Only conditions that were run more than once can say.
// The others are kept out, or a block of better chemistry would pass for one that reads high.

/**
 * Each repeat of a condition less the mean of its earlier runs, scaled to have the error of one
 * run. These contrasts are independent. Conditions that gave little show no shift, and are left out.
 *
 * @param first_run For each run, the first of its condition
 * @param linked For each block, 1 if its shift is to be learned
 * @return A row for each repeat: the contrast, then its slope on each later block's log gain
 */
matrix repeat_contrasts(vector y, array[] int first_run, array[] int block, array[] int linked) {
  int B = size(linked);
  vector[rows(y)] level = condition_means(y, first_run);
  matrix[rows(y), B] contrasts;
  matrix[rows(y), B] earlier = rep_matrix(0, rows(y), B);
  array[rows(y)] int n_earlier = zeros_int_array(rows(y));
  int n = 0;
  for (i in 1:rows(y) * max(linked)) {
    int c = first_run[i];
    row_vector[B] own = level[i] * linked[block[i]] * one_hot_row_vector(B, block[i]);
    own[1] = y[i];
    if (n_earlier[c] > 0 && level[i] > 0.125 * max(y)) {
      n += 1;
      contrasts[n] = (own - earlier[c] / n_earlier[c]) * sqrt(n_earlier[c] / (n_earlier[c] + 1.0));
    }
    earlier[c] += own;
    n_earlier[c] += 1;
  }
  return contrasts[1:n];
}

/**
 * The regression of those contrasts on the log gains, which are normal(0, spread) beforehand.
 *
 * @param error The sd of a repeat, in points
 * @param z Standard normals; zeros give the posterior mean
 * @return A posterior draw of the gains, and the log density of the contrasts
 */
tuple(vector, real) gains_given(data matrix contrasts, real spread, real error, vector z) {
  int B = cols(contrasts);
  if (rows(contrasts) == 0) {
    return (exp(spread * z), 0);
  }
  matrix[B - 1, B - 1] L
      = cholesky_decompose(add_diag(crossprod(contrasts[, 2:]) / square(error), inv_square(spread)));
  vector[B - 1] whitened = mdivide_left_tri_low(L, contrasts[, 2:]' * contrasts[, 1] / square(error));
  return (exp(mdivide_right_tri_low((whitened + z)', L)'),
          0.5 * (dot_self(whitened) - dot_self(contrasts[, 1]) / square(error))
          - rows(contrasts) * log(error) - (B - 1) * log(spread) - sum(log(diagonal(L))));
}

/** Every block's gain. One that shares no condition with an earlier block is taken as it reads. */
vector every_gain(vector later_gain, array[] int linked) {
  return 1 + to_vector(linked) .* append_row(0, later_gain - 1);
}
