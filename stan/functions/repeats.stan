/**
 * The prior of one run's scatter on the latent scale.
 *
 * @param noisy 0 if nothing tells that from the scatter that a condition's runs share, so it is both
 * @param stated What the study's assay error comes to on the latent scale; 0 if it states none
 * @param whole Mean and sd of the log, for both kinds together
 * @param repeats The same for repeats alone
 */
real run_noise_lpdf(real noise, int noisy, real stated, vector whole, vector repeats) {
  if (!noisy) {
    return lognormal_lupdf(noise | whole[1], whole[2]);
  } else if (stated == 0) {
    return lognormal_lupdf(noise | repeats[1], repeats[2]);
  }
  return lognormal_lupdf(noise - 0.03 | log(stated), 0.2);
}
