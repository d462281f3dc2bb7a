/* The signature method's kernels. */
#ifndef EVQ_SIGNATURE_H
#define EVQ_SIGNATURE_H

#include "../thumbnail/thumbnail.h"
#include "../search/topk.h"

enum { EVQ_SIDE = 128, EVQ_HALF = 64, EVQ_FEATURES = 2592, EVQ_GREY_FEATURES = 1056, EVQ_TEXTURELESS_FEATURES = 32 };
enum { EVQ_SHAPE_FEATURES = 448 };
enum { EVQ_DIMENSIONS = 64, EVQ_HEAD = 16, EVQ_TAIL = EVQ_DIMENSIONS - EVQ_HEAD };

/* All that the features read of a thumbnail. Rows are read in whole vectors, so a little past each plane. */
typedef struct {
    uint8_t luma[EVQ_SIDE * EVQ_SIDE];
    uint8_t half[3][EVQ_HALF * EVQ_HALF], slack[64];
} evq_planes;

/* Means of 2x2 pixels, from an even number of rows of EVQ_SIDE. */
void evq_halve(const uint8_t *plane, int32_t rows, uint8_t *half, int32_t simd);

/* Writes EVQ_FEATURES values and returns how many chroma samples stray from grey, up to 1,024.
 * It spoils the chroma planes. counts: room for EVQ_FEATURE_WORK. values may be the same memory. */
enum { EVQ_FEATURE_WORK = EVQ_FEATURES + 240 };
int32_t evq_features(evq_planes *planes, const int8_t *boundaries, const uint8_t *powers, uint32_t *counts,
                     uint8_t *values, int32_t simd);

/* Writes EVQ_SHAPE_FEATURES values, from the half-size luma. scratch: 3 x EVQ_FEATURES - EVQ_SHAPE_FEATURES bytes. */
EVQ_API int32_t evq_shape_features(int32_t simd, const uint8_t *luma, const uint8_t *powers, uint32_t *scratch,
                                   uint8_t *values);

/* The offsets plus the matrix's product with the features. count is a multiple of 32. */
void evq_signature_sums(const uint8_t *features, const int8_t *weights, int32_t count, const int32_t *offsets,
                        int32_t *sums, int32_t simd);

/* Those sums, normalised. */
EVQ_API void evq_signature_project(const uint8_t *features, const int8_t *weights, int32_t count,
                                   const int32_t *offsets, int8_t *code, int32_t simd);

/* Scales sums to a signature's length. */
void evq_normalise(const int32_t *sums, int8_t *code);

uint32_t evq_signature_distance(const int8_t *head, const int8_t *tail, const int8_t *code);

EVQ_API uint32_t evq_laplacian_energy(const uint8_t *luma, int32_t width, int32_t height);

/* Offers each of `count` entries as position `first` and up. */
void evq_signature_scan(evq_topk *top, const int8_t *heads, const int8_t *tails, int32_t count, uint32_t first,
                        const int8_t *code, int32_t simd);

#ifdef EVQ_VECTOR_FUNCTION
void evq_vector_halve(const uint8_t *plane, int32_t rows, uint8_t *half);
int32_t evq_vector_features(evq_planes *planes, const int8_t *boundaries, const uint8_t *powers, uint32_t *counts,
                            uint8_t *values);
#endif

#endif
