/* $written */
#ifndef EDGE_VQ_GALLERY_H
#define EDGE_VQ_GALLERY_H

#include "edge_vq.h"

#define EVQ_GREATER(a, b) ((a) > (b) ? (a) : (b))

/* Enough work area for k matches in a frame of this size, in any format of evq_wrap. */
#if EVQ_SIMD
#define EVQ_WORK_BYTES(width, height, k) $simd_work
#else
#define EVQ_WORK_BYTES(width, height, k) $work
#endif

/* evq_taught_bytes, as a constant. */
#define EVQ_TAUGHT_BYTES(entries) ($header_bytes + $entry_bytes * (entries))

/* The length of an evq_drift's planes. */
#define EVQ_DRIFT_VALUES $drift_values

#ifdef __cplusplus
extern "C" {
#endif

extern const evq_gallery evq_exported;

#ifdef __cplusplus
}
#endif

#endif
