//| censored = false
//| labels = { effect = "ligand", kept = "reaction" }

// A sound model when slip = 0. Each other value makes one ordinary mistake.
data {
  int N, M, K, slip;
  array[K] int n_levels;
  array[N, K] int level;
  array[M, K] int level_new;
  vector[N] y, mass;
  vector[M] mass_new;
}
parameters {
  real<lower=0> sigma;
  real slope;
  vector[n_levels[1]] effect;
}
model {
  sigma ~ lognormal(1, 0.5);
  slope ~ normal(0, 3);
  effect ~ normal(30, 15);
  for (i in 1:(slip == 1 ? M : slip == 2 ? min(K, N) : N)) {
    y[i] ~ normal(effect[level[i, 1]] + slope * mass[i], sigma);
  }
  if (slip == 3) target += N * log(sigma) / 2;  // a stray Jacobian
}
generated quantities {
  vector[N] kept = mass;
  vector[M] y_new;
  for (m in 1:(slip == 4 ? min(N, M) : M)) {
    real centre = slip == 5 && N > 0 ? normal_rng(30, 15) : effect[level_new[m, 1]];  // ignores the screen
    y_new[m] = normal_rng(centre + slope * mass_new[m], sigma) * (slip == 6 ? 0.01 : slip == 7 ? 100 : 1);
  }
}
