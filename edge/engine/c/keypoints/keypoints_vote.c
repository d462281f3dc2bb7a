/* Each query point's nearest stored points, and the entries that they vote for.
 *
 * A point's first signs are its visual word, and the next 32 its residual (Hamming embedding). */
#include "keypoints.h"

/* About half of all values lie SURE or more from zero. A point probes each word that differs from its own in its
 * PROBED_BITS least certain signs. */
enum { SURE = 640, RESIDUAL = 32, PROBED_BITS = 3, PROBES = 1 << PROBED_BITS, NEIGHBOURS = 4, FARTHEST = 18 };
/* MOST_MATCHES and MOST_SEEDS, for one entry, bound the time that a repeated pattern takes. Two matches that agree
 * differ by at most MOST_TURN and MOST_ZOOM. Within NEAREST pixels they are of one feature, and show nothing. */
enum { MOST_MATCHES = 128, MOST_SEEDS = 24, MOST_TURN = 20, MOST_ZOOM = 8, NEAREST = 4, AGREEMENT = 2 };
enum { STEP = 8, BATCH = 64 };

/* Files every stored point under its word, by a counting sort. `starts` has 2^word_bits + 2 zeros. */
EVQ_API void evq_keypoints_invert(const evq_stored *stored, const uint8_t *counts, int32_t entries, int32_t word_bits,
                                  uint32_t *starts, uint32_t *residuals, uint32_t *ids) {
    for (int32_t entry = 0; entry < entries; entry++)
        for (int i = 0; i < counts[entry]; i++)
            starts[2 + (signs_of(stored + (size_t)entry * ENTRY_POINTS + i) >> (BITS - word_bits))]++;
    for (int32_t word = 0; word < 1 << word_bits; word++) starts[word + 2] += starts[word + 1];
    for (int32_t entry = 0; entry < entries; entry++)
        for (int i = 0; i < counts[entry]; i++) {
            const uint64_t signs = signs_of(stored + (size_t)entry * ENTRY_POINTS + i);
            const uint32_t at = starts[1 + (signs >> (BITS - word_bits))]++;
            residuals[at] = (uint32_t)(signs >> (BITS - RESIDUAL - word_bits));
            ids[at] = (uint32_t)(entry * ENTRY_POINTS + i);
        }
}

EVQ_INLINE int32_t evq_keypoints_bits_body(const evq_point *points, int32_t count, evq_bits *bits) {
    for (int32_t i = 0; i < count; i++) {
        uint8_t signs[BITS], sure[BITS];
        for (int j = 0; j < BITS; j++) {
            const int16_t value = points[i].values[j];
            signs[j] = value > 0, sure[j] = (value >= SURE) | (value <= -SURE);
        }
        uint64_t all_signs = 0, all_sure = 0;
        for (int j = 0; j < BITS; j += 8) {
            all_signs = all_signs << 8 | packed_backwards(signs + j);
            all_sure = all_sure << 8 | packed_backwards(sure + j);
        }
        bits[i].signs = all_signs, bits[i].sure = all_sure;
    }
    return count;
}

VECTORISED(evq_keypoints_bits, (const evq_point *points, int32_t count, evq_bits *bits), (points, count, bits))

/* The asymmetric Hamming distance: each sign that differs counts 1, or 3 where the query is sure of it. */
EVQ_INLINE int32_t weighed(uint32_t differ, uint32_t sure) {
    return __builtin_popcount(differ) + 2 * __builtin_popcount(differ & sure);
}

/* Each sieve gives a bit for each of STEP residuals that is nearer than `bound`. */
EVQ_INLINE uint32_t sieve_plain(const uint32_t *residuals, uint32_t signs, uint32_t sure, int32_t bound) {
    uint32_t near = 0;
    for (int i = 0; i < STEP; i++) near |= (uint32_t)(weighed(residuals[i] ^ signs, sure) < bound) << i;
    return near;
}

#if defined(EVQ_AVX2)
EVQ_AVX2_FUNCTION static inline __m256i ones_in(__m256i bytes) {
    const __m256i ones = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const __m256i low = _mm256_set1_epi8(15);
    return _mm256_add_epi8(_mm256_shuffle_epi8(ones, bytes & low),
                           _mm256_shuffle_epi8(ones, _mm256_srli_epi16(bytes, 4) & low));
}

EVQ_AVX2_FUNCTION static inline uint32_t sieve_vector(const uint32_t *residuals, uint32_t signs, uint32_t sure,
                                                      int32_t bound) {
    const __m256i differ = _mm256_loadu_si256((const __m256i *)residuals) ^ _mm256_set1_epi32((int32_t)signs);
    const __m256i surely = ones_in(differ & _mm256_set1_epi32((int32_t)sure));
    const __m256i bytes = _mm256_add_epi8(_mm256_add_epi8(ones_in(differ), surely), surely);
    const __m256i sums = _mm256_madd_epi16(_mm256_maddubs_epi16(bytes, _mm256_set1_epi8(1)), _mm256_set1_epi16(1));
    return (uint32_t)_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(_mm256_set1_epi32(bound), sums)));
}
#elif defined(EVQ_NEON)
static inline uint16x4_t weighed_four(const uint32_t *residuals, uint32_t signs, uint32_t sure) {
    const uint32x4_t differ = veorq_u32(vld1q_u32(residuals), vdupq_n_u32(signs));
    const uint8x16_t surely = vcntq_u8(vreinterpretq_u8_u32(vandq_u32(differ, vdupq_n_u32(sure))));
    return vmovn_u32(vpaddlq_u16(vpaddlq_u8(vmlaq_u8(vcntq_u8(vreinterpretq_u8_u32(differ)), surely, vdupq_n_u8(2)))));
}

static inline uint32_t sieve_vector(const uint32_t *residuals, uint32_t signs, uint32_t sure, int32_t bound) {
    static const uint16_t bits[STEP] = {1, 2, 4, 8, 16, 32, 64, 128};
    const uint16x8_t sums =
        vcombine_u16(weighed_four(residuals, signs, sure), weighed_four(residuals + 4, signs, sure));
    const uint16x8_t near = vcltq_s16(vreinterpretq_s16_u16(sums), vdupq_n_s16((int16_t)bound));
    return total_of(vpaddlq_u16(vandq_u16(near, vld1q_u16(bits))));
}
#else
#define sieve_vector sieve_plain
#endif

typedef uint32_t sieve_function(const uint32_t *, uint32_t, uint32_t, int32_t);

/* The inverted file. `residuals` and `ids` may be read up to STEP past their ends. */
typedef struct {
    int32_t word_bits, longest;
    const uint32_t *starts, *residuals, *ids;
} inverted;

/* A point's word, and those that differ from it in its PROBED_BITS least certain bits. */
EVQ_INLINE void probes_of(const evq_point *point, uint64_t signs, int word_bits, uint32_t *words) {
    int32_t keys[16], last = -1;
    for (int j = 0; j < 16; j++) keys[j] = magnitude(point->values[j]) * 16 + j + (j < word_bits ? 0 : 1 << 24);
    words[0] = (uint32_t)(signs >> (BITS - word_bits));
    UNROLLED for (int made = 1; made < PROBES; made *= 2) {
        uint32_t step = UINT32_MAX; /* keys that are taken wrap to large steps */
        _Pragma("GCC unroll 1") for (int j = 0; j < 16; j++) {
            const uint32_t to = (uint32_t)(keys[j] - last - 1);
            step = to < step ? to : step;
        }
        last += (int32_t)step + 1;
        for (int i = 0; i < made; i++) words[made + i] = words[i] ^ 1u << (word_bits - 1 - last % 16);
    }
}

/* Up to STEP places of one word's list, and which of them passed the sieve. */
typedef struct {
    uint32_t first, end, probe, passed;
} run;

/* Keeps the nearest of some runs' residuals in `near`. */
EVQ_INLINE void offer(sieve_function *sieve, run *runs, int count, const uint32_t *residuals, uint32_t signs,
                      uint32_t sure, uint64_t *near) {
    const int32_t bound = (int32_t)(near[NEIGHBOURS] >> 40);
    int kept = 0;
    for (int i = 0; i < count; i++) {
        const uint32_t first = runs[i].first, probe = runs[i].probe;
        const uint32_t passed = sieve(residuals + first, signs, sure, bound - __builtin_popcount(probe)) &
                                ((1u << least((int32_t)(runs[i].end - first), STEP)) - 1);
        runs[kept].first = first, runs[kept].probe = probe, runs[kept].passed = passed;
        kept += passed != 0;
    }
    for (run *r = runs; r < runs + kept; r += !r->passed) {
        const uint32_t at = r->first + (uint32_t)__builtin_ctz(r->passed);
        const uint32_t distance = (uint32_t)(__builtin_popcount(r->probe) + weighed(residuals[at] ^ signs, sure));
        uint64_t key = (uint64_t)(distance << 8 | r->probe) << 32 | at;
        UNROLLED for (int i = 0; i <= NEIGHBOURS; i++) {
            const uint64_t lower = key < near[i] ? key : near[i];
            key ^= near[i] ^ lower, near[i] = lower;
        }
        r->passed &= r->passed - 1;
    }
}

EVQ_INLINE void neighbours(sieve_function *sieve, const evq_point *points, const evq_bits *bits, int32_t count,
                       inverted file, uint32_t *found, uint8_t *weights) {
    const int shift = BITS - RESIDUAL - file.word_bits;
    uint32_t words[4][PROBES];
    for (int32_t q = -2; q < count; q++) { /* a point's lists are looked up two turns ahead, and fetched one ahead */
        if (q + 2 < count) {
            probes_of(points + q + 2, bits[q + 2].signs, file.word_bits, words[(q + 2) & 3]);
            for (int i = 0; i < PROBES; i++) __builtin_prefetch(file.starts + words[(q + 2) & 3][i]);
        }
        for (int i = 0; i < PROBES && q >= -1 && q + 1 < count; i++) {
            const uint32_t *list = file.residuals + file.starts[words[(q + 1) & 3][i]];
            __builtin_prefetch(list), __builtin_prefetch(list + 16), __builtin_prefetch(list + 32);
        }
        if (q < 0) continue;
        const uint32_t signs = (uint32_t)(bits[q].signs >> shift), sure = (uint32_t)(bits[q].sure >> shift);
        uint64_t near[NEIGHBOURS + 1]; /* a distance, then a probe's number, then a place in the file */
        for (int i = 0; i <= NEIGHBOURS; i++) near[i] = (uint64_t)FARTHEST << 40;
        run runs[BATCH + 4];
        int made = 0;
        for (uint32_t probe = 0; probe < PROBES; probe++) {
            const uint32_t word = words[q & 3][probe];
            uint32_t first = file.starts[word];
            const uint32_t end = first + (uint32_t)least((int32_t)(file.starts[word + 1] - first), file.longest);
            do { /* most lists fit in four runs, so that no branch depends on their length */
                UNROLLED for (uint32_t i = 0; i < 4; i++) runs[made + i] = (run){first + i * STEP, end, probe, 0};
                made += least((int32_t)(end - first + STEP - 1) / STEP, 4), first += 4 * STEP;
                if (made >= BATCH) offer(sieve, runs, made, file.residuals, signs, sure, near), made = 0;
            } while (first < end);
        }
        offer(sieve, runs, made, file.residuals, signs, sure, near);
        for (int i = 0; i < NEIGHBOURS; i++) {
            const uint64_t distance = near[i] >> 40;
            weights[q * NEIGHBOURS + i] = (uint8_t)((near[NEIGHBOURS] >> 40) - distance + (distance < FARTHEST));
            found[q * NEIGHBOURS + i] = (uint32_t)near[i];
            __builtin_prefetch(file.ids + (uint32_t)near[i]);
        }
    }
    for (int32_t i = 0; i < count * NEIGHBOURS; i++) found[i] = file.ids[found[i]] & -(uint32_t)(weights[i] != 0);
}

#ifdef EVQ_AVX2
EVQ_AVX2_FUNCTION
#endif
static void neighbours_vector(const evq_point *points, const evq_bits *bits, int32_t count, inverted file,
                              uint32_t *found, uint8_t *weights) {
    neighbours(sieve_vector, points, bits, count, file, found, weights);
}

/* Fills (count, NEIGHBOURS) `found` and `weights`. word_bits is from PROBED_BITS to 16. */
EVQ_API void evq_keypoints_neighbours(int32_t simd, const evq_point *points, const evq_bits *bits, int32_t count,
                                      int32_t word_bits, int32_t longest, const uint32_t *starts,
                                      const uint32_t *residuals, const uint32_t *ids, uint32_t *found,
                                      uint8_t *weights) {
    const inverted file = {word_bits, longest, starts, residuals, ids};
    if (simd) neighbours_vector(points, bits, count, file, found, weights);
    else neighbours(sieve_plain, points, bits, count, file, found, weights);
}

/* Gives each entry that has a match its votes and its seed. Both start as zeros. `taken` points do not vote.
 * One match fixes a turn, a zoom and a shift. Another agrees if it has about the same (weak geometric consistency). */
EVQ_INLINE int32_t evq_keypoints_seeds_body(const evq_point *points, int32_t count, const uint32_t *found,
                                        const uint8_t *weights, const uint8_t *taken, const evq_stored *stored,
                                        const int32_t *tables, int32_t *votes, int32_t *seeds) {
    /* Matches are chained by weight and then by entry, so that each entry's come heaviest first. */
    int16_t next[MOST_POINTS * NEIGHBOURS], by_weight[FARTHEST + 2];
    int32_t entries[MOST_POINTS * NEIGHBOURS + 1], voted = 0;
    for (int i = 0; i < FARTHEST + 2; i++) by_weight[i] = -1;
    for (int m = 0; m < count * NEIGHBOURS; m++) {
        const int weight = weights[m] & (taken[m / NEIGHBOURS] - 1);
        if (weight) next[m] = by_weight[weight], by_weight[weight] = (int16_t)m;
    }
    for (int weight = 1; weight < FARTHEST + 2; weight++)
        for (int m = by_weight[weight], following; m >= 0; m = following) {
            int32_t *head = seeds + found[m] / ENTRY_POINTS;
            __builtin_prefetch(stored + found[m]);
            entries[voted] = (int32_t)(head - seeds), voted += !*head;
            following = next[m], next[m] = (int16_t)(*head - 1), *head = m + 1;
        }
    int32_t x[MOST_MATCHES] = {0}, y[MOST_MATCHES] = {0}, u[MOST_MATCHES] = {0}, v[MOST_MATCHES] = {0};
    int32_t turn[MOST_MATCHES] = {0}, zoom[MOST_MATCHES] = {0}, weight[MOST_MATCHES] = {0}, number[MOST_MATCHES];
    while (voted--) {
        const int32_t entry = entries[voted], head = seeds[entry] - 1;
        if (next[head] < 0) {
            votes[entry] = weights[head], seeds[entry] = head;
            continue;
        }
        int n = 0;
        for (int i = head; i >= 0 && n < MOST_MATCHES; i = next[i], n++) {
            const evq_stored *from = stored + found[i];
            const evq_point *to = points + i / NEIGHBOURS;
            x[n] = from->x, y[n] = from->y, u[n] = to->x, v[n] = to->y, turn[n] = to->angle - from->angle;
            zoom[n] = to->scale + SCALE_OFFSET - from->scale, weight[n] = weights[i], number[n] = i;
        }
        for (int i = 0; i < least(n, MOST_SEEDS); i++) {
            int32_t cosine, sine, sum = weight[i];
            similarity(tables, turn[i], zoom[i], &cosine, &sine);
            for (int j = 0; j < ((n + 7) & -8); j++) {
                const int32_t du = u[j] - u[i], dv = v[j] - v[i], apart = (magnitude(du) + magnitude(dv)) >> 4;
                const int near = 3 * miss(cosine, sine, x[j] - x[i], y[j] - y[i], du, dv) < apart;
                const int as_large = magnitude(zoom[j] - zoom[i]) <= MOST_ZOOM;
                const int agrees = (j < n) & (((turn[j] - turn[i] + MOST_TURN) & 255) <= 2 * MOST_TURN) & as_large &
                                   (apart >= NEAREST) & near;
                sum += -agrees & (weight[j] + AGREEMENT);
            }
            if (sum > votes[entry]) votes[entry] = sum, seeds[entry] = number[i];
        }
    }
    return count;
}

VECTORISED(evq_keypoints_seeds,
           (const evq_point *points, int32_t count, const uint32_t *found, const uint8_t *weights, const uint8_t *taken,
            const evq_stored *stored, const int32_t *tables, int32_t *votes, int32_t *seeds),
           (points, count, found, weights, taken, stored, tables, votes, seeds))
