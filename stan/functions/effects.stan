// The layout of the classical models' effects. Main effects lie end to end, factor by factor. So do
// the interactions: a table for each pair of factors, flattened by columns.

/** How many interactions there are in all. */
int count_interactions(array[] int n_levels, array[,] int pair) {
  int total = 0;
  for (two in pair) {
    total += prod(n_levels[two]);
  }
  return total;
}

/** For each factor and run, the place of its main effect. */
array[,] int main_places(array[,] int level, array[] int n_levels) {
  array[size(n_levels), size(level)] int place;
  for (k in 1:size(n_levels)) {
    int before = sum(n_levels[1:k - 1]);
    for (i in 1:size(level)) {
      place[k, i] = before + level[i, k];
    }
  }
  return place;
}

/** For each pair of factors and run, the place of its interaction. */
array[,] int interaction_places(array[,] int level, array[] int n_levels, array[,] int pair) {
  array[size(pair), size(level)] int place;
  for (p in 1:size(pair)) {
    int before = count_interactions(n_levels, pair[1:p - 1]);
    for (i in 1:size(level)) {
      place[p, i] = before + level[i, pair[p, 1]] + n_levels[pair[p, 1]] * (level[i, pair[p, 2]] - 1);
    }
  }
  return place;
}
