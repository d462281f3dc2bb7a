/* Shared by foreground.c and foreground_cut.c. */
#ifndef EVQ_FOREGROUND_H
#define EVQ_FOREGROUND_H

#include "kernels.h"

enum { CELL = 4, LONGEST = 384, UNIT_GAIN = 64, FEWEST_CELLS = 6 };

static inline int32_t least(int32_t a, int32_t b) { return a < b ? a : b; }
static inline int32_t most(int32_t a, int32_t b) { return a > b ? a : b; }
static inline int32_t clip(int32_t value, int32_t low, int32_t high) { return least(most(value, low), high); }

#endif
