/**
 * Map an unbounded parameter to a positive scale.
 *
 * Stan's usual exponential makes the tail of a half-normal prior so steep that trajectories
 * diverge in it. This map is exponential near zero and linear beyond.
 *
 * @param free Unbounded values
 * @param typical The size at which the map turns linear
 */
vector positive_jacobian(vector free, real typical) {
  jacobian += sum(log_inv_logit(free));
  return typical * log1p_exp(free);
}
