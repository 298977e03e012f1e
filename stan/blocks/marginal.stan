// The density of a model with a constant mean, whose conditions have no noise of their own.

vector[n_points] latent_trend = zeros_vector(n_points);
real own_variance = 0;
#include blocks/density.stan
