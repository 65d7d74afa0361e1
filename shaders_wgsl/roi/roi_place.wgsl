// Works out where the bins of boxes, or the windows of a fractional pool, lie in one tile of the elements. An
// invocation places one bin along one axis. It rounds every step as numpy does, so all devices pick the same elements
// and weights.
//
// For roi_pool.wgsl it writes the bin's span and, if the bin is sampled, a list of elements and their weights.
// For roi_spread.wgsl it writes the transpose, into tables of zeros: for each element, the bins that hold it, their
// weights, and a bit for each box. Only integers are merged by atomics, so the order of invocations does not matter.
{# Inputs:
   rule        "fractions", "elements" for the whole elements of a box, or "samples" for points in it
   rank        the spatial axes
   given       the type of the boxes' corners, or of the random samples
   numbered    the type of the boxes' image numbers
   real        the type that positions are computed in
   work        the type of a weight
   whole       int32
   merges      whether the weights that an element has in several samples of a bin are added up
   transposed  whether the tables are for roi_spread.wgsl
#}
#from "common/memory.wgsl" import source with context
#from "map/formulas/opaque.wgsl" import opaque
#from "numbers/cast.wgsl" import cast
#include "numbers/wide.wgsl"
#include "numbers/exact.wgsl"
#include "numbers/float16.wgsl"
#include "common/grid.wgsl"
#include "roi/common/tables.wgsl"
alias Real = {{ real.wgsl }};
alias Weight = {{ work.wgsl }};

struct Axis {
    @align(16) size: i32, first_element: i32, elements: i32,  // the whole axis, and the tile's part of it
    count: i32, first_bin: i32,                         // the same for the bins
    first_span: u32, first_cover: u32,                  // where the axis starts among a box's spans and covers
    first_mask: u32, image_masks: u32,                  // the same in a row of masks, and the step to the next image
    column: u32,                                        // where its first number lies among a box's
    window: i32, pitch: Real,                           // of a fractional pool
    least: Real, greatest: Real, last: Real,            // the samples that reach the tile, and the last element of all
}
struct Params {
    first_group: u32,
    zero: u32,
    @align(16) tables: Tables,
    // Box `b` starts at `start + b / inner * outer_stride + b % inner * inner_stride`.
    start: u32, inner: u32, outer_stride: u32, inner_stride: u32, column_stride: u32,
    number_start: u32, number_stride: u32,
    image_count: i32, first_image: i32, images: i32,
    ratio: i32, aligned: u32, most_taps: u32, scale: Real, farthest: Real,
    @align(16) axes: array<Axis, {{ rank }}>,
}
#if transposed
@group(0) @binding(1) var<storage, read_write> marks: array<atomic<u32>>;
#else
@group(0) @binding(1) var<storage, read_write> spans: array<Span>;
#endif
{{ source("given", 2, given) }}
#if rule != "fractions"
{{ source("numbers", 3, numbered) }}
#endif
#if rule == "samples"
@group(0) @binding(4) var<storage, read_write> taps: array<{{ "Weight" if transposed else "Tap" }}>;
#endif
// Set by a bad box, or by a random sample that is not between 0 and 1.
@group(0) @binding(5) var<storage, read_write> fault: atomic<u32>;

// One bin along one axis, the scaled ends of its box along that axis, and the span that it has so far.
struct Bin { axis: Axis, entry: u32, box: u32, number: i32, low_end: Real, high_end: Real, span: Span }
var<private> bin: Bin;

// The elements from `low` up to `high` belong to the bin.
fn hold(low: i32, high: i32) {
    let first = max(low - bin.axis.first_element, 0);
    let end = min(high - bin.axis.first_element, bin.axis.elements);
#if transposed
    for (var element = first; element < end; element++) { mark(u32(element)); }
#else
    bin.span.first = u32(first);
    bin.span.count = u32(max(end - first, 0));
#endif
}

#if transposed
fn mark(element: u32) {
    let cover = bin.box * p.tables.box_covers + bin.axis.first_cover + element;
    let number = u32(bin.number - bin.axis.first_bin);
    atomicMax(&marks[2u * cover], ~number);
    atomicMax(&marks[2u * cover + 1u], number + 1u);
    #if rule != "fractions"
    let mask = bin.axis.first_mask + bin.span.image * bin.axis.image_masks + element;
    atomicOr(&marks[2u * p.tables.covers + bin.box / 32u * p.tables.masks + mask], 1u << (bin.box % 32u));
    #endif
}
#endif

#filter linked(["place"], "real_")
#set R = real.name
#set W = work.name
#set ZERO, HALF, ONE = real.literal(0), real.literal(real.bits(0.5)), real.literal(real.bits(1))
{{ opaque("p.zero") }}
#for t in [real, work] | unique
    #include "map/formulas/floats.wgsl"
    #include "map/formulas/" ~ t.name ~ ".wgsl"
#endfor
{{ cast("from_given", given, real) }}
{{ cast("to_given", real, given) }}
{{ cast("to_weight", real, work) }}
{{ cast("from_bits", whole, real) }}
{{ cast("to_bits", real, whole) }}

fn from_int(n: i32) -> Real { return from_bits(u32(n)); }
fn to_int(x: Real) -> i32 { return i32(to_bits(x)); }

fn read(column: u32) -> Real {
    let box = p.start + bin.box / p.inner * p.outer_stride + bin.box % p.inner * p.inner_stride;
    return from_given(load_given(i32(box + column * p.column_stride), 0)[0]);
}

#if rule == "fractions"
// PyTorch computes in the type of the samples, even if that has 16 bits. A driver must not see the two casts together,
// or it may drop both.
fn rounded(x: Real) -> Real { return from_given(opaque_u{{ 32 * given.words }}(to_given(x))); }

fn elements_before(windows: Real) -> i32 {
    return to_int(minimum_{{ R }}(rounded(multiply_{{ R }}(windows, bin.axis.pitch)), from_int(bin.axis.size)));
}

fn place() {
    var sample = read(bin.axis.column);
    if !(less_equal_{{ R }}({{ ZERO }}, sample) & less_equal_{{ R }}(sample, {{ ONE }})) {
        sample = {{ ZERO }};
        atomicStore(&fault, 1u);
    }
    let last = bin.axis.size - bin.axis.window;
    let drawn = elements_before(rounded(add_{{ R }}(rounded(from_int(bin.number)), sample))) - elements_before(sample);
    let first = select(min(drawn, last), last, bin.number == bin.axis.count - 1);
    hold(first, first + bin.axis.window);
}
#else
{{ cast("from_numbered", numbered, real) }}

// Reads the box. A bad one has no elements in any tile. A good one has none in a tile that lacks its image.
fn is_here() -> bool {
    let number = from_numbered(load_numbers(i32(p.number_start + bin.box * p.number_stride), 0)[0]);
    var good = less_equal_{{ R }}({{ ZERO }}, number) & less_{{ R }}(number, from_int(p.image_count));
    for (var column = 0u; column < 4u; column++) {
        let corner = multiply_{{ R }}(read(column), p.scale);
        good = good & less_equal_{{ R }}(absolute_{{ R }}(corner), p.farthest);
        bin.low_end = select(bin.low_end, corner, column == bin.axis.column);
        bin.high_end = select(bin.high_end, corner, column == bin.axis.column + 2u);
    }
    if !good { atomicStore(&fault, 1u); }
    bin.span.lacks = u32(!good);
    let image = to_int(number) - p.first_image;
    let here = good & (image >= 0) & (image < p.images);
    bin.span.image = u32(select(0, image, here));
    return here;
}
#endif

#if rule == "elements"
// Halves round away from zero.
fn nearest(x: Real) -> i32 {
    let size = absolute_{{ R }}(x);
    let whole = to_int(size) + i32(less_equal_{{ R }}({{ HALF }}, subtract_{{ R }}(size, floor_{{ R }}(size))));
    return select(whole, -whole, has_sign_{{ R }}(x));
}

fn place() {
    if !is_here() { return; }
    let start = nearest(bin.low_end);
    let side = max(nearest(bin.high_end) - start + 1, 1);
    let pitch = divide_{{ R }}(from_int(side), from_int(bin.axis.count));
    let low = max(start + to_int(multiply_{{ R }}(from_int(bin.number), pitch)), 0);
    let high = min(start + to_int(ceil_{{ R }}(multiply_{{ R }}(from_int(bin.number + 1), pitch))), bin.axis.size);
    bin.span.lacks = u32(high <= low);
    hold(low, high);
}
#elif rule == "samples"
// An element of weight 0 is not read, so that its NaN or infinity does not reach the result.
fn weigh(element: i32, weight: Weight) {
    let at = element - bin.axis.first_element;
    if is_zero_{{ W }}(weight) {
        bin.span.lacks |= {{ 0 if merges else 1 }}u;
    } else if at >= 0 && at < bin.axis.elements && bin.span.count < p.most_taps {
    #if transposed
        mark(u32(at));
        let cover = bin.box * p.tables.box_covers + bin.axis.first_cover + u32(at);
        taps[u32(bin.number - bin.axis.first_bin) * p.tables.covers + cover] = weight;
    #else
        taps[bin.span.count * p.tables.spans + bin.entry] = Tap(u32(at), weight);
        bin.span.count++;
    #endif
    }
}

// The samples are numbered so that their positions ascend, also in a box whose corners are swapped.
fn position(origin: Real, pitch: Real, samples: i32, divisor: Real, number: i32) -> Real {
    let middle = add_{{ R }}(from_int(select(number, samples - 1 - number, has_sign_{{ R }}(pitch))), {{ HALF }});
    return add_{{ R }}(origin, divide_{{ R }}(multiply_{{ R }}(middle, pitch), divisor));
}

fn place() {
    if !is_here() { return; }
    let shift = select({{ ZERO }}, {{ HALF }}, p.aligned != 0u);
    let start = subtract_{{ R }}(bin.low_end, shift);
    var side = subtract_{{ R }}(subtract_{{ R }}(bin.high_end, shift), start);
    if p.aligned == 0u { side = maximum_{{ R }}(side, {{ ONE }}); }
    let pitch = divide_{{ R }}(side, from_int(bin.axis.count));
    let samples = select(to_int(ceil_{{ R }}(pitch)), p.ratio, p.ratio > 0);
    let divisor = from_int(samples);
    let origin = add_{{ R }}(start, multiply_{{ R }}(from_int(bin.number), pitch));

    // A huge box has millions of samples, so the first that reaches the tile is found by bisection.
    var first = 0;
    var end = select(0, samples, less_{{ R }}(origin, bin.axis.least) | has_sign_{{ R }}(pitch));
    while first < end {
        let middle = (first + end) / 2;
        let is_before = less_{{ R }}(position(origin, pitch, samples, divisor, middle), bin.axis.least);
        if is_before { first = middle + 1; } else { end = middle; }
    }

    #if merges
    let share = reciprocal_{{ W }}(to_weight(divisor));
    // The weights of the element `held`, and of the next.
    var held = -2;
    var near = Weight();
    var far = Weight();
    #endif
    var number = first;
    for (; number < samples; number++) {
        let at = position(origin, pitch, samples, divisor, number);
        if less_{{ R }}(bin.axis.greatest, at) { break; }
        let inside = minimum_{{ R }}(maximum_{{ R }}(at, {{ ZERO }}), bin.axis.last);
        let element = min(to_int(inside), bin.axis.size - 1);
        let beyond = subtract_{{ R }}(inside, from_int(element));
        let weight = to_weight(subtract_{{ R }}({{ ONE }}, beyond));
    #if merges
        if element != held {
            weigh(held, near);
            near = select(Weight(), far, element == held + 1);
            weigh(held + 1, select(far, Weight(), element == held + 1));
            far = Weight();
            held = element;
        }
        near = add_{{ W }}(near, multiply_{{ W }}(weight, share));
        far = add_{{ W }}(far, multiply_{{ W }}(to_weight(beyond), share));
    #else
        weigh(element, weight);
        weigh(element + 1, to_weight(beyond));
    #endif
    }
    #if merges
    weigh(held, near);
    weigh(held + 1, far);
    #else
    // A sample beyond the image counts as 0. The tiles at the image's edges find those.
    let before = (first > 0) & (bin.axis.first_element == 0);
    let after = (number < samples) & (bin.axis.first_element + bin.axis.elements == bin.axis.size);
    bin.span.lacks |= u32(before | after | (samples <= 0));
    #endif
}
#endif
#endfilter

fn invoke(group: u32, member: u32) {
    bin.entry = group * WORKGROUP + member;
    if bin.entry >= p.tables.spans { return; }
    bin.box = bin.entry / p.tables.box_spans;
    let rest = bin.entry % p.tables.box_spans;
    bin.axis = p.axes[0];
#for i in range(1, rank)
    if rest >= p.axes[{{ i }}].first_span { bin.axis = p.axes[{{ i }}]; }
#endfor
    bin.number = bin.axis.first_bin + i32(rest - bin.axis.first_span);
    place();
#if not transposed
    spans[bin.entry] = bin.span;
#endif
}
