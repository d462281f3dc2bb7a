/* The signatures nearest to a query's.
 *
 * The distance over the heads alone is a lower bound. Each batch of heads is sifted by it, and only the entries
 * that pass have their tails read. A sieve may pass too many, so it is free to saturate or wrap. */
#include "../arch/lanes.h"
#include "../arch/dsp/packed.h"
#include "signature.h"

enum { HEAD = EVQ_HEAD, TAIL = EVQ_TAIL, BATCH = 512, WORD = 8 * sizeof(long), STEP = 8 };

static inline uint32_t squares(const int8_t *a, const int8_t *b, int count) {
    int32_t total = 0;
    UNROLLED for (int i = 0; i < count; i++) total += (a[i] - b[i]) * (a[i] - b[i]);
    return (uint32_t)total;
}

uint32_t evq_signature_distance(const int8_t *head, const int8_t *tail, const int8_t *code) {
    return squares(head, code, HEAD) + squares(tail, code + HEAD, TAIL);
}

#ifdef EVQ_PACKED
/* Adds the squared differences of some words, each difference capped at a byte. */
EVQ_INLINE uint32_t add_floor(uint32_t total, const int8_t *entry, const uint32_t *code, const int words) {
    UNROLLED for (int i = 0; i < words; i++) {
        const uint32_t gaps = qsub8(load_word(entry + 4 * i), code[i]), even = even_signed(gaps),
                       odd = odd_signed(gaps);
        total = smlad(odd, odd, smlad(even, even, total));
    }
    return total;
}

/* The first entry from i on that may be nearer than bound, or `count`. */
static int32_t next_near(const int8_t *heads, const int8_t *tails, int32_t i, int32_t count, const int8_t *query,
                         uint32_t bound) {
    uint32_t code[(HEAD + TAIL) / 4];
    __builtin_memcpy(code, query, sizeof code);
    const uint32_t leading[2] = {code[0], code[1]};
    for (const int8_t *head = heads + i * HEAD, *end = heads + count * HEAD; head != end; head += HEAD) {
        STEPPED(head);
        uint32_t floor = add_floor(0, head, leading, 2);
        if (__builtin_expect(floor >= bound, 1) || (floor = add_floor(floor, head + 8, code + 2, 2)) >= bound) continue;
        const int8_t *tail = tails + (head - heads) * (TAIL / HEAD);
        if ((floor = add_floor(floor, tail, code + 4, 4)) >= bound) continue;
        if ((floor = add_floor(floor, tail + 16, code + 8, 4)) >= bound) continue;
        if (add_floor(floor, tail + 32, code + 12, 4) < bound) return (int32_t)((head - heads) / HEAD);
    }
    return count;
}
#else
static int32_t next_near(const int8_t *heads, const int8_t *tails, int32_t i, int32_t count, const int8_t *code,
                         uint32_t bound) {
    (void)tails;
    while (i < count && squares(heads + (size_t)i * HEAD, code, HEAD) >= bound) i++;
    return i;
}
#endif

static void scan_plain(evq_topk *top, const int8_t *heads, const int8_t *tails, int32_t count, uint32_t first,
                       const int8_t *code) {
    for (int32_t i = 0; (i = next_near(heads, tails, i, count, code, top->bound)) < count; i++) {
        const uint32_t distance = evq_signature_distance(heads + (size_t)i * HEAD, tails + (size_t)i * TAIL, code);
        evq_topk_offer(top, distance, first + (uint32_t)i);
    }
}

#if defined(EVQ_AVX2)
/* Sums of two squared differences, each difference capped at 127, for two heads. */
EVQ_VECTOR_FUNCTION static inline __m256i capped_squares(const int8_t *heads, __m256i query) {
    __m256i gaps = _mm256_abs_epi8(_mm256_subs_epi8(_mm256_loadu_si256((const __m256i *)heads), query));
    gaps = _mm256_min_epu8(gaps, _mm256_set1_epi8(127));
    return _mm256_maddubs_epi16(gaps, gaps);
}

/* A bit for each of eight heads that may be nearer than bound. */
EVQ_VECTOR_FUNCTION static inline uint32_t sieve(const int8_t *heads, const int8_t *code, uint32_t bound) {
    __m256i query = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)code));
    __m256i low = _mm256_hadds_epi16(capped_squares(heads, query), capped_squares(heads + 32, query));
    __m256i high = _mm256_hadds_epi16(capped_squares(heads + 64, query), capped_squares(heads + 96, query));
    __m256i sums = _mm256_madd_epi16(_mm256_hadds_epi16(low, high), _mm256_set1_epi16(1));
    sums = _mm256_permutevar8x32_epi32(sums, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    __m256i far = _mm256_cmpgt_epi32(sums, _mm256_set1_epi32((int32_t)(bound - 1)));
    return (uint32_t)_mm256_movemask_ps(_mm256_castsi256_ps(far)) ^ 255;
}

EVQ_VECTOR_FUNCTION static inline __m256i exact_squares(const int8_t *a, const int8_t *b) {
    __m256i gaps = _mm256_sub_epi16(_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)a)),
                                    _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)b)));
    return _mm256_madd_epi16(gaps, gaps);
}

EVQ_VECTOR_FUNCTION static inline uint32_t distance_of(const int8_t *head, const int8_t *tail, const int8_t *code) {
    __m256i sums = exact_squares(head, code);
    for (int i = 0; i < TAIL; i += 16) sums = _mm256_add_epi32(sums, exact_squares(tail + i, code + HEAD + i));
    return total_of(sums);
}
#elif defined(EVQ_NEON)
/* Two partial sums, modulo 2^16, for each of four heads. */
static inline uint16x8_t wrapped_squares(const int8_t *heads, const int8_t *code) {
    uint32x4x4_t words = vld4q_u32((const uint32_t *)heads); /* the nth word of every head */
    uint16x8_t low = vdupq_n_u16(0), high = low;
    for (int i = 0; i < 4; i++) {
        uint32_t word;
        __builtin_memcpy(&word, code + 4 * i, 4);
        int8x16_t query = vreinterpretq_s8_u32(vdupq_n_u32(word));
        uint8x16_t gaps = vreinterpretq_u8_s8(vabdq_s8(vreinterpretq_s8_u32(words.val[i]), query));
        low = vmlal_u8(low, vget_low_u8(gaps), vget_low_u8(gaps));
        high = vmlal_u8(high, vget_high_u8(gaps), vget_high_u8(gaps));
    }
    uint16x8x2_t halves = vuzpq_u16(low, high);
    return vqaddq_u16(halves.val[0], halves.val[1]);
}

/* A bit for each of eight heads that may be nearer than bound. */
static inline uint32_t sieve(const int8_t *heads, const int8_t *code, uint32_t bound) {
    static const uint16_t bits[STEP] = {1, 2, 4, 8, 16, 32, 64, 128};
    uint16x8x2_t halves = vuzpq_u16(wrapped_squares(heads, code), wrapped_squares(heads + 4 * HEAD, code));
    uint16x8_t most = vdupq_n_u16(bound > 65535 ? 65535 : (uint16_t)(bound - 1));
    uint16x8_t near = vcleq_u16(vqaddq_u16(halves.val[0], halves.val[1]), most);
    return total_of(vpaddlq_u16(vandq_u16(near, vld1q_u16(bits))));
}

static inline uint32x4_t add_squares(uint32x4_t sums, const int8_t *a, const int8_t *b) {
    uint8x16_t gaps = vreinterpretq_u8_s8(vabdq_s8(vld1q_s8(a), vld1q_s8(b)));
    sums = vpadalq_u16(sums, vmull_u8(vget_low_u8(gaps), vget_low_u8(gaps)));
    return vpadalq_u16(sums, vmull_u8(vget_high_u8(gaps), vget_high_u8(gaps)));
}

static inline uint32_t distance_of(const int8_t *head, const int8_t *tail, const int8_t *code) {
    uint32x4_t sums = add_squares(vdupq_n_u32(0), head, code);
    for (int i = 0; i < TAIL; i += 16) sums = add_squares(sums, tail + i, code + HEAD + i);
    return total_of(sums);
}
#endif

#ifdef EVQ_VECTOR_FUNCTION
EVQ_VECTOR_FUNCTION static void scan_vector(evq_topk *top, const int8_t *heads, const int8_t *tails, int32_t count,
                                            uint32_t position, const int8_t *query) {
    int8_t code[HEAD + TAIL]; /* a copy that no store can alias stays in registers */
    __builtin_memcpy(code, query, sizeof code);
    const int32_t whole = count - count % WORD;
    /* Batches start small, while the bound is loose, and grow so that the tails have time to arrive. */
    for (int32_t first = 0, size = WORD; first < whole && top->bound; size += size < BATCH ? size : 0) {
        int32_t passed[BATCH], found = 0, last = whole - first < size ? whole : first + size;
        for (const uint32_t bound = top->bound; first < last; first += WORD) {
            unsigned long bits = 0; /* gathered, so that few branches depend on them */
            UNROLLED for (int at = 0; at < WORD; at += STEP)
                bits |= (unsigned long)sieve(heads + (size_t)(first + at) * HEAD, code, bound) << at;
            for (; bits; bits &= bits - 1) {
                int32_t i = passed[found++] = first + __builtin_ctzl(bits);
                __builtin_prefetch(tails + (size_t)i * TAIL);
                __builtin_prefetch(tails + (size_t)i * TAIL + TAIL - 1);
            }
        }
        for (int32_t n = 0; n < found; n++) {
            size_t i = (size_t)passed[n];
            uint32_t distance = distance_of(heads + i * HEAD, tails + i * TAIL, code);
            if (distance < top->bound) evq_topk_offer(top, distance, position + (uint32_t)i);
        }
    }
    for (size_t i = (size_t)whole; i < (size_t)count; i++) {
        uint32_t distance = distance_of(heads + i * HEAD, tails + i * TAIL, code);
        if (distance < top->bound) evq_topk_offer(top, distance, position + (uint32_t)i);
    }
}
#endif

void evq_signature_scan(evq_topk *top, const int8_t *heads, const int8_t *tails, int32_t count, uint32_t first,
                        const int8_t *code, int32_t simd) {
#ifdef EVQ_VECTOR_FUNCTION
    if (simd) {
        scan_vector(top, heads, tails, count, first, code);
        return;
    }
#endif
    (void)simd;
    scan_plain(top, heads, tails, count, first, code);
}
