/**
 * The kernel: the correlation between two levels of one factor. That between two conditions is
 * the product of these over the factors. Both the likelihood and the forecasts follow from it.
 *
 * @param weight For each factor, the correlation that is lost when it changes altogether
 * @param length_scale For each numeric factor, how far it must move to matter
 * @param kinship For each factor with a given similarity, how far that is believed
 * @param level_pairs For each kind of pair of levels: its factor; its place among the numeric
 *   factors and among those with a similarity (0 if it is not one); the distance, which is 0 from a
 *   level to itself, 1 between names and a share of the range between numbers; and the similarity
 */
vector level_correlation(vector weight, vector length_scale, vector kinship, int n_level_pairs,
                         data array[] tuple(int, int, int, real, real) level_pairs) {
  vector[n_level_pairs] correlation;
  for (p in 1:n_level_pairs) {
    int k, numeric, related;
    real distance, similarity;
    (k, numeric, related, distance, similarity) = level_pairs[p];

    real difference = distance;
    if (numeric) {
      real r = sqrt(3) * distance / length_scale[numeric];
      difference = 1 - (1 + r) * exp(-r);  // Matern 3/2
    }
    if (related) {
      difference *= 1 - kinship[related] * similarity;
    }
    correlation[p] = 1 - weight[k] * difference;
  }
  return correlation;
}
