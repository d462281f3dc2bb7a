"""The integer coefficients by which edge/engine/c/region/region_blocks.c turns YCbCr into CIE-LUV."""

import numpy as np

TO_RGB = np.array([[16384, 0, 22970], [16384, -5638, -11700], [16384, 29032, 0]], np.int32)
"""Y, Cb − 128 and Cr − 128 to R, G and B, times 2¹⁴."""

FROM_LINEAR = np.array([[871, 2929, 296], [59, 183, 66], [192, -173, -19], [42, 224, -266]], np.int32)
"""Linear RGB to 4096 Y, 16 D, 208 D (u′ − u′ of white) and the same for v′, where D = X + 15 Y + 3 Z."""

CHROMA_ZERO = np.array([84, 136], np.int64)
"""The bytes for u* = 0 and v* = 0."""
