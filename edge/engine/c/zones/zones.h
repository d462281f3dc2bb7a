/* Zones: quadrilaterals of one view, each warped to a square and answered as a whole picture.
 *
 * The whole frame is also shrunk to a small grid, which shows whether the camera has moved and which zones have
 * changed. Corners are x and y, clockwise, in EVQ_WHOLE_SIDE-ths of the frame's width and height. */
#ifndef EVQ_ZONES_H
#define EVQ_ZONES_H

#include "../search/library.h"

enum { EVQ_ZONE_TABLE, EVQ_LANDMARK_TABLE };                                         /* a gallery's tables */
enum { EVQ_ZONE_COUNT, EVQ_LANDMARK_COUNT, EVQ_GRID_WIDTH, EVQ_GRID_HEIGHT };        /* and its parameters */

/* The side of a zone's square. Its chroma has half as many samples each way. */
enum { EVQ_SQUARE = 64, EVQ_SQUARE_BYTES = EVQ_SQUARE * EVQ_SQUARE * 3 / 2 };

/* A row of the zone table. part: the position of the gallery that answers for it, among `parts`, or -1 if it is untaught. */
typedef struct {
    int16_t corners[8], part;
} evq_zone_row;

/* An edge of the taught view: its cell of the grid, and its direction as evq_edge_directions gives it. */
typedef struct {
    int16_t x, y, cosine, sine;
} evq_landmark;

/* A pose says where the taught view now lies: a turn about the grid's centre in 1024ths of a radian, and then a shift
 * in sixteenths of a cell. */
enum { EVQ_SHIFT_X, EVQ_SHIFT_Y, EVQ_TURN };

/* follow.c */
/* The cosine and sine of twice each cell's edge direction, as two planes. They shrink to 0 where there is no edge. */
EVQ_API void evq_edge_directions(const uint8_t *luma, int32_t width, int32_t height, int8_t *planes);
uint64_t evq_follow_bytes(int32_t width, int32_t height);
/* Changes the pose if the landmarks clearly fit the grid better at another. Returns whether they fit at all. */
int evq_follow(const evq_gallery *gallery, const uint8_t *luma, int32_t *pose, void *work, int32_t simd);
/* Moves a zone's corners from the taught view to a pose. */
void evq_move_corners(const evq_gallery *gallery, const int32_t *pose, const int16_t *taught, int32_t *corners);

/* warp.c */
/* Writes the planes of a zone's square. Returns 0 if over a quarter of its width or height is out of the frame.
 * It takes its memory from the arena, and does nothing unless that fits. */
int evq_warp(const evq_frame *frame, const int32_t *corners, int32_t simd, evq_arena *arena, uint8_t *square);

#endif
