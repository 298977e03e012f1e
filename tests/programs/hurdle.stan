// A reaction fails or works, and one that works has a beta-distributed yield.
functions {
  vector score(real base, matrix effect, array[,] int level) {
    vector[size(level)] total = rep_vector(base, size(level));
    for (k in 1:rows(effect)) total += effect[k, level[, k]]';
    return total;
  }
}
data {
  int N, M, K;
  array[K] int n_levels;
  array[N, K] int level;
  array[M, K] int level_new;
  vector[N] y;
  array[N] int cens;
}
parameters {
  real base, base_works;
  real<lower=0> precision;
  matrix[K, max(n_levels)] effect;
}
model {
  vector[N] mu = score(base, effect, level);
  [base, base_works] ~ normal(0, 1.5);
  precision ~ lognormal(2, 0.7);
  to_vector(effect) ~ normal(0, 0.7);
  for (i in 1:N) {
    (cens[i] >= 0) ~ bernoulli_logit(base_works + 2 * (mu[i] - base));
    if (cens[i] >= 0) target += beta_proportion_lpdf(y[i] / 100 | inv_logit(mu[i]), precision);
  }
}
generated quantities {
  vector[M] y_new = score(base, effect, level_new);
  for (m in 1:M) {
    int works = bernoulli_logit_rng(base_works + 2 * (y_new[m] - base));
    y_new[m] = works * 100 * beta_proportion_rng(inv_logit(y_new[m]), precision);
  }
}
