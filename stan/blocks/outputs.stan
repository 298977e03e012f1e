// What Python reads. Yields are in percent and not yet cut at the reading limits, so their order
// also ranks conditions that would all be read as 100.

matrix[n_surfaces, n_candidates] yield_draws;  // joint draws of a new run of each candidate
matrix[n_surfaces, noisy * n_candidates] true_draws;  // what endless repeats of it would average
vector[n_surfaces * (n_simulated > 0)] simulated_log_lik;  // of each simulated round, given the screen
vector[n_watched] watched_latent;              // latent forecasts, without noise
vector[n_scored] y_filled;                     // the screen, with censored rows drawn
vector[n_scored] y_rep;                        // a replicated screen
vector[n_scored] log_lik;                      // each row given the other fitted rows
vector[n_scored] pit;                          // its place in that forecast, uniform if calibrated
