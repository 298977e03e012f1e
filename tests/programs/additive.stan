data {
  int N, M, K; array[K] int n_levels; array[N, K] int level; array[M, K] int level_new; vector[N] y;
}
parameters {
  real latent; real<lower=0> sigma; matrix[K, max(n_levels)] depth;
}
model {
  vector[N] mu = rep_vector(latent, N);
  for (k in 1:K) mu += depth[k, level[, k]]';
  to_vector(depth) ~ normal(0, 15);
  y ~ normal(mu, sigma);
}
generated quantities {
  vector[M] y_new = rep_vector(latent, M);
  for (k in 1:K) y_new += depth[k, level_new[, k]]';
  y_new = to_vector(normal_rng(y_new, sigma));
}
