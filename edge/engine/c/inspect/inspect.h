/* Inspection: how far a picture of a part lies from the good parts, and where. docs/methods.md gives the method.
 *
 * A picture is aligned to the good parts' template, and described by a grid of cells. A cell's distortion is its
 * Mahalanobis distance from the good parts' cells at that place. edge/teaching/inspection_fit.py learns the model. */
#ifndef EVQ_INSPECT_H
#define EVQ_INSPECT_H

#include "../cells/cells.h"
#include "../include/edge_vq.h"

enum {
    EVQ_PART_SIDE = 128, /* pixels */
    EVQ_PART_GRID = EVQ_HEAT_SIDE, /* cells */
    EVQ_PART_CELLS = EVQ_PART_GRID * EVQ_PART_GRID,
    EVQ_PART_REGIONS = 16, /* along a side. The four cells of a region share a covariance */
    EVQ_PART_FEATURES = 24,
    EVQ_PART_WEIGHTS = EVQ_PART_FEATURES * (EVQ_PART_FEATURES + 1) / 2,
    EVQ_PART_TURNS = 24,  /* the steps of a half turn that alignment tries */
    EVQ_PART_REACH = 4,   /* the most cells that it shifts by */
    EVQ_DISTORTION_UNIT = 64,
    EVQ_LEAST_LIMIT = 257,
    EVQ_MOST_LIMIT = 2048
};

/* A picture of a part. A gallery stores one for each entry. */
typedef struct {
    uint8_t luma[EVQ_PART_SIDE * EVQ_PART_SIDE];
    uint8_t chroma[2][EVQ_PART_SIDE * EVQ_PART_SIDE / 4];
} evq_part;

/* Where the model lies in a picture: its point (u, v) is at (xx u + xy v + x, yx u + yy v + y).
 * Lengths are in cells from the centre, and every field is times 2^16. */
typedef struct {
    int32_t xx, xy, x, yx, yy, y;
} evq_pose;

typedef struct {
    const uint8_t *reliefs;  /* the good parts' mean relief as it looks at each turn, [2 turns + 1][cells] */
    const int16_t *filters;  /* [3][cells]: from a difference in relief to 2^-20 cells across, down, and radians */
    int32_t reach, turns;    /* the cells and steps to try each way. With a reach of 0, a picture stays as it lies */
    int32_t aspect;          /* a picture's true width over its height, times 256 */
} evq_template;

typedef struct {
    const uint8_t *means;      /* [features][cells] */
    const int16_t *whiteners;  /* [regions][weights][regions]: each inverse Cholesky factor by rows, times 2^14 */
    const int16_t *whole;      /* the averages' [features] means and [weights], by which their limit is 2^14 */
    int32_t limit;             /* the greatest distortion that is good */
} evq_normal;

typedef struct {
    uint8_t cells[EVQ_PART_FEATURES][EVQ_PART_CELLS];
    uint8_t averages[EVQ_PART_FEATURES]; /* colour and contrast, then a surface's texture or a part's layout */
} evq_description;

/* It holds nothing between calls but `simd`, which the caller sets. */
typedef struct {
    uint16_t sampling[5][EVQ_PART_SIDE];
    uint16_t rows[EVQ_CELL_SCRATCH(EVQ_PART_SIDE) + 1];
    uint8_t planes[3][EVQ_PART_CELLS];
    uint16_t sums[2][EVQ_PART_CELLS];
    union {
        struct {
            uint8_t view[EVQ_PART_SIDE * EVQ_PART_SIDE], half[EVQ_PART_SIDE * EVQ_PART_SIDE / 4];
            uint16_t energies[EVQ_ENERGIES][EVQ_PART_CELLS];
        } describing;
        int16_t residuals[EVQ_PART_FEATURES * 4 * EVQ_PART_REGIONS];
    } step;
    int32_t simd;
} evq_part_work;

/* Finds a picture's pose. relief: gets the picture's band-passed luma at that pose, [cells], with 128 for flat. */
EVQ_API int32_t evq_align_part(int32_t simd, const evq_part *part, const evq_template *model, evq_part_work *work,
                               evq_pose *pose, uint8_t *relief);

/* The description may take the picture's own memory. is_aligned: it shows a part, and not a surface. */
EVQ_API int32_t evq_describe_part(int32_t simd, const evq_part *part, const evq_pose *pose, int32_t is_aligned,
                                  evq_part_work *work, evq_description *description);

/* Returns the greatest distortion, in 1/EVQ_DISTORTION_UNIT of a standard deviation.
 * heat: gets each cell's squared distortion, in the picture's own grid, scaled so that the limit is EVQ_HEAT_LIMIT. */
EVQ_API int32_t evq_judge_part(int32_t simd, const evq_description *description, const evq_pose *pose,
                               const evq_normal *model, evq_part_work *work, uint8_t *heat);

#endif
