#include functions/censoring.stan
#include functions/covariance.stan
#include functions/knowledge.stan
#include functions/lattice.stan
#include functions/scales.stan
