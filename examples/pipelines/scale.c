/* Halves, which llc converts by a call for each lane on a processor without F16C. */
void scale(_Float16 *restrict out, const _Float16 *restrict in, float factor) {
  for (int i = 0; i < 64; i++) out[i] = (_Float16)((float)in[i] * factor);
}
