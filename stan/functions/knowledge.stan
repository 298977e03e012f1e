/**
 * The share of the unlikeness at each gap that is left once related levels borrow from each other.
 *
 * @param gap_likeness Correlation between the two levels, as their descriptors have it
 * @param gap_related For each gap, the number of its kinship, or 0 if its factor has none
 * @param kinship How far each factor's likeness is believed, from 0 to 1
 */
vector unshared(vector gap_likeness, array[] int gap_related, vector kinship) {
  vector[rows(gap_likeness)] left = ones_vector(rows(gap_likeness));
  for (g in 1:rows(gap_likeness)) {
    if (gap_related[g] > 0) {
      left[g] -= kinship[gap_related[g]] * gap_likeness[g];
    }
  }
  return left;
}

/**
 * Each predictor's part in a surface of unit spread. The squares leave a share for the residual.
 *
 * A normal `free` gives a peak at zero and long tails, so a useless predictor fades out and a good
 * one is not held back.
 */
vector predictor_parts(vector free) {
  vector[rows(free)] against_residual = sinh(free) / 8;
  return against_residual / sqrt(1 + dot_self(against_residual));
}

/** The sum of `columns`, each of n values, times their slopes. */
vector combined(array[] vector columns, vector slope, int n) {
  vector[n] total = zeros_vector(n);
  for (p in 1:rows(slope)) {
    total += slope[p] * columns[p];
  }
  return total;
}
