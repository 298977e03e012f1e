#include functions/censoring.stan
#include functions/covariance.stan
#include functions/lattice.stan
#include functions/scales.stan
