// Look-up tables that make the Gaussian process quick. They hold no modelling choice, and a program
// only passes them on. It must have declared N, M, K and S.

// The distinct kinds of pair that two levels of one factor make. See `level_correlation`.
int<lower=1> n_level_pairs;
array[n_level_pairs] tuple(int, int, int, real, real) level_pairs;

// The distinct ways in which two runs differ. See `gp_covariance` and `censored_multi_normal`.
int<lower=0> n_patterns, n_parts, n_run_pairs;
tuple(array[K, n_patterns] int, vector[n_patterns]) patterns;
tuple(array[n_parts] int, array[n_run_pairs] int) run_patterns;

// For each run, the first of its condition. Then, with noisy yields, the first run and the number of
// runs of each leading condition. See `as_latent`.
array[N] int<lower=1, upper=N> first_run;
int<lower=0, upper=N> n_leaders;
tuple(array[n_leaders] int, vector[n_leaders]) leaders;

// A round not yet run, for pricing a second one: results at the first new runs, other ones for each
// of the S draws, and how they are censored.
int<lower=0, upper=M> n_simulated;
tuple(array[n_simulated] vector[S], array[n_simulated, S] int) simulated;

// Where the fitted and new runs lie. See functions/lattice.stan.
int<lower=1> n_table_entries, n_axes, longest_axis;
tuple(
  array[n_parts] int,             // 1. the size of each part of the likelihood
  array[K] int,                   // 2. each factor's number of levels
  array[n_table_entries] int,     // 3. the kind of every pair of levels: a square table a factor
  array[K, N + n_simulated] int,  // 4. the levels of the runs whose results are known
  array[n_axes] int,              // 5. the number of positions on each axis
  array[K] int,                   // 6. each factor's axis
  array[K, longest_axis] int,     // 7. its level at each position on that axis
  array[N + M] int                // 8. each run's cell, with the first axis running fastest
) lattice;
