// Sizes and look-up tables that follow from the data.

int n_points = n_rows + n_candidates;
int n_censored = sum(block_censored);
int n_numeric = sum(is_numeric);
int n_varied = 0;                           // factors with more than one level
int n_scored = n_surfaces > 0 ? n_rows : 0;
int n_known = n_rows + n_simulated;         // points with a result, real or simulated
array[n_fitted - n_censored] int exact;     // the fitted rows that are not censored
array[n_factors, n_points] int point_level;
array[n_factors] int level_gap_start;
array[n_gaps] int gap_numeric;              // which numeric factor a gap is of; 0 for names
array[n_gaps] int gap_related = zeros_int_array(n_gaps);  // the same for related factors
array[noisy ? n_points : 0] int twin;       // the first point at the same condition
vector[n_gaps] zero_sum_cov;                // covariance of a unit effect that sums to zero

{
  int found = 0;
  for (i in 1:n_fitted) {
    if (side[i] == 0) {
      found += 1;
      exact[found] = i;
    }
  }
  int start = 1;
  for (f in 1:n_factors) {
    int axis = factor_axis[f];
    int stride = prod(axis_size[1:axis - 1]);
    for (i in 1:n_points) {
      point_level[f, i] = axis_level[f, ((point_cell[i] - 1) %/% stride) % axis_size[axis] + 1];
    }
    n_varied += n_levels[f] > 1;
    level_gap_start[f] = start;
    start += n_levels[f] * n_levels[f];
  }
  for (g in 1:n_gaps) {
    gap_numeric[g] = is_numeric[gap_factor[g]] * sum(is_numeric[1:gap_factor[g]]);
    zero_sum_cov[g] = (gap[g] == 0) - 1.0 / n_levels[gap_factor[g]];
    for (r in 1:n_related) {
      gap_related[g] += r * (related[r] == gap_factor[g]);
    }
  }
  if (noisy) {
    twin = first_in_cell(point_cell, prod(axis_size));
  }
}
