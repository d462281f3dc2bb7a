/* The steps of the signature method, which Python's learner also takes one at a time. */
#ifndef EVQ_SIGNATURE_METHOD_H
#define EVQ_SIGNATURE_METHOD_H

#include "../search/library.h"
#include "signature.h"

/* A picture's code. The method's state starts with one, and its scan reads no more. */
typedef struct {
    int8_t colour[EVQ_DIMENSIONS], luma[EVQ_DIMENSIONS];
    uint8_t colourfulness;
} evq_signature;

/* values: the signature's own features, which any others lie just before. colourfulness: from 0, grey, to 16. */
typedef struct {
    const uint8_t *values;
    int32_t colourfulness;
} evq_description;

/* It spoils the chroma planes. counts: room for EVQ_FEATURE_WORK, within which the values then lie. */
evq_description evq_describe(const evq_context *context, evq_planes *planes, uint32_t *counts);
evq_description evq_describe_with_shape(const evq_context *context, evq_planes *planes, uint32_t *counts);

void evq_encode_description(const evq_context *context, evq_description description, evq_signature *code);

#endif
