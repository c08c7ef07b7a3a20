// One core's limits. VECTOR_BYTES and CHAINS come from the command line.

typedef float vector __attribute__((vector_size(VECTOR_BYTES)));

// Independent chains of multiply-adds, enough to fill every pipeline and few enough for registers.
void multiply_add(vector *values, long steps) {
  vector chains[CHAINS], factor = values[CHAINS], term = values[CHAINS + 1];
  for (int chain = 0; chain < CHAINS; chain++) chains[chain] = values[chain];
  for (long step = 0; step < steps; step++) {
#pragma GCC unroll 32
    for (int chain = 0; chain < CHAINS; chain++) chains[chain] = factor * chains[chain] + term;
  }
  for (int chain = 0; chain < CHAINS; chain++) values[chain] = chains[chain];
}

// Reads `count` vectors, a multiple of 8, and stores their sum so that the reads stay.
void read_all(vector *values, long count) {
  vector sums[8] = {0};
  for (long at = 0; at < count; at += 8) {
#pragma GCC unroll 8
    for (int way = 0; way < 8; way++) sums[way] += values[at + way];
  }
  for (int way = 0; way < 8; way++) values[way] = sums[way];
}
