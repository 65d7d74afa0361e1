#version 450
// Maximum, minimum or average over the windows of planes, whose elements lie `inner` apart.
// One invocation computes one word of the output. Padding is skipped.
#include "common/float16.glsl"
#include "common/grid.glsl"
#include "common/reduce.glsl"
#include "common/source.glsl"
#include "common/sink.glsl"

// An average divides by `divisor` and, along each axis, by the elements of a second, "counted" window.
// If `finite_if_empty`, a window with no element gives 0 or the lowest finite float.
layout(push_constant) uniform Parameters {
    uint first_group; int outputs; int inner; int op; int finite_if_empty; float divisor;
    int height; int rows; int extent_y; int stride_y; int pad_y; int dilation_y;
    int counted_height; int counted_extent_y; int counted_stride_y; int counted_pad_y;
    int width; int columns; int extent_x; int stride_x; int pad_x; int dilation_x;
    int counted_width; int counted_extent_x; int counted_stride_x; int counted_pad_x;
} p;

// The first tap inside the array, and the end. All is signed: a window may end before the array starts.
ivec2 clip(int start, int extent, int dilation, int size) {
    return ivec2(start + (max(-start, 0) + dilation - 1) / dilation * dilation, min(start + extent, size));
}

float counted(int start, int extent, int size) {
    ivec2 taps = clip(start, extent, 1, size);
    return float(max(taps.y - taps.x, 0));
}

float pool(int index) {
    int channel = index % p.inner;
    int column = index / p.inner % p.columns;
    int row = index / p.inner / p.columns % p.rows;
    int plane = index / p.inner / p.columns / p.rows;
    ivec2 ys = clip(row * p.stride_y - p.pad_y, p.extent_y, p.dilation_y, p.height);
    ivec2 xs = clip(column * p.stride_x - p.pad_x, p.extent_x, p.dilation_x, p.width);

    // Taps are added 64 at a time, which keeps the rounding error of a large window small.
    float total = identity(p.op);
    float part = total;
    int taps = 0;
    for (int y = ys.x; y < ys.y; y += p.dilation_y) {
        for (int x = xs.x; x < xs.y; x += p.dilation_x) {
            part = combine(p.op, part, load(((plane * p.height + y) * p.width + x) * p.inner + channel));
            taps++;
            if ((taps & 63) == 0) {
                total = combine(p.op, total, part);
                part = identity(p.op);
            }
        }
    }
    float divisor = p.divisor
        * counted(row * p.counted_stride_y - p.counted_pad_y, p.counted_extent_y, p.counted_height)
        * counted(column * p.counted_stride_x - p.counted_pad_x, p.counted_extent_x, p.counted_width);
    if (p.finite_if_empty != 0 && divisor == 0.0) {
        return p.op == OP_SUM ? 0.0 : OUT_HALF != 0 ? -65504.0 : uintBitsToFloat(0xff7fffffu);
    }
    return finish(p.op, combine(p.op, total, part), divisor);
}

void main() {
    int first = int(global_index(p.first_group)) * (1 + OUT_HALF);
    for (int index = first; index < min(first + 1 + OUT_HALF, p.outputs); index++) {
        store(index, pool(index));
    }
}
