// Variances of windows that slide by one element, along one axis or two, of any shape. The windows of BLOCK
// neighbouring outputs share a core of elements. An invocation takes a center and a scale from that core, and then only
// sums deviations and their squares, which costs a tenth of merging the reducer's accumulators. If those sums overflow,
// or cancel too far to be accurate, it does that one window again with the reducer.
// No index is ever out of range, so this runs without naga's checks, which would cost a quarter of its time.
{# Inputs:
   along         the number of the axis along which an invocation's outputs lie
   across        whether the next axis has windows too
   contiguous    whether the elements of `along` lie side by side
   block         the outputs of an invocation
   lanes         the invocations of a line
   length, halo  the elements of a line that are staged, and the further lines that windows reach across
   runs          the most runs that a window has
   samples       the elements of the core that the center is a mean of
   holes         whether elements may be missing
   middles       as in window/common/middles.wgsl
   axes, workgroup, wrapped, writes  as in window/common/reduction.wgsl, which takes more
#}
#set stores_finished = true
#include "window/common/reduction.wgsl"
#include "window/common/middles.wgsl"
#set y, x = "p.axes[%d]" % along, "p.axes[%d]" % (along + 1)
#set masked = "skip", "constant"
#set lines = workgroup // lanes
#set work = wrapped.reducer.work
#set is_wide, shift, bias = work.size == 8, work.mantissa % 32, 2 ** (work.exponent - 1) - 1
#set tiny = 400 if is_wide else 40

// Elements of a window that follow each other along its line. `start` is a place in `staged`.
struct Run { @align(16) start: u32, elements: u32 }
struct KernelParams {
    planes: u32,    // each is one segment of all the lines that lie side by side
    pitch: u32,     // lines from one plane to the next, with their halo
    width: u32,     // of those, the lines that have outputs
    segments: u32,  // of one line
    outputs: u32,   // of one segment
    skipped: u32,
    run_count: u32,
    @align(16) samples: array<vec4<u32>, 2>,  // places in `staged`
    runs: array<Run, {{ runs }}>,
}

const BLOCK = {{ block }}u;  // odd, so that neighbouring blocks start in different memory banks
const LANES = {{ lanes }}u;
const LINES = {{ lines }}u;
const STEP = {{ 1 if contiguous else lines + halo }}u;  // in `staged`, from one element of a line to the next
const RUN = {{ writes[0] }}u;
alias Real = {{ "f64" if is_wide else "f32" }};
alias Result = {{ wrapped.reducer.sink.wgsl }};
const MISSING = ~Float();
const NAN = {{ work.literal(work.infinity + 2 ** (work.mantissa - 1)) }};
// These two are magnitudes. The square of an element below 2^-{{ tiny }} could vanish.
const INFINITY = {{ 2 * bias + 1 }}u << {{ shift }}u;
const TINY = {{ bias - tiny }}u << {{ shift }}u;
// The sum of squares may be this many times the part of it that is left when the mean is taken out.
const MOST_CANCELLED = 32.0;

// Halved elements, as the reducer keeps them. An infinity is staged as NaN.
var<workgroup> staged: array<Float, {{ (lines + halo) * length }}>;
var<workgroup> has_tiny: atomic<u32>;

// A word that orders as the size of a float does, and is 0 only for a zero.
fn magnitude(x: Float) -> u32 { return {{ "(x.y | u32(x.x != 0u))" if is_wide else "x" }} & 0x7fffffffu; }
fn power_of_two(field: u32) -> Real { return real({{ "U64(0u, field << 20u)" if is_wide else "field << 23u" }}); }
fn is_empty(value: Value) -> bool { return all(value.count == ZERO); }

fn slot(line: u32, position: u32) -> u32 {
    return {{ "line * %du + position" % length if contiguous else "position * STEP + line" }};
}

// Where a line lies in the array.
struct Line { outer: u32, segment: u32, column: u32 }

fn find_line(number: u32) -> Line {
    let plane = {{ "number" if contiguous else "number / p.kernel.pitch" }};
    return Line(plane / p.kernel.segments, plane % p.kernel.segments, {{ "0u" if contiguous else "number % p.kernel.pitch" }});
}

#set stagers = lanes if contiguous else workgroup // (lines + halo)
fn stage(number: u32, line: u32, lane: u32) {
    let own = find_line(min(number, p.kernel.planes * p.kernel.pitch - 1u));
    let stride = {{ 1 if contiguous else y ~ ".stride" }};
#if across
    let channels = u32({{ x }}.stride);
    let beside = straight({{ x }}.reach.start, own.column / channels);
    let column = element{{ along + 1 }}(beside) * i32(channels) + i32(own.column % channels);
#else
    let column = i32(own.column);
#endif
    let inside = {{ "is_inside%d(beside)" % (along + 1) if across and axes[along + 1].border in masked else "true" }};
    let base = i32(own.outer) * {{ y }}.reach.size * stride + column;
    let first = straight({{ y }}.reach.start, own.segment * p.kernel.outputs);
    var least = 0xffffffffu;
    if inside && first >= 0 && first + i32(unskipped({{ length + stagers }}u)) <= {{ y }}.reach.size {
#for batch in range(0, length, stagers) | batch(32)
    #for i in batch
        let element{{ i }}_ = halved(load_run(base + (first + i32(unskipped(lane + {{ i }}u))) * stride, 0)[0]);
    #endfor
    #for i in batch
        least = min(least, magnitude(element{{ i }}_) - 1u);
        {{ "if lane < %du " % (length - i) if i + stagers > length }}{ staged[slot(line, lane + {{ i }}u)] = element{{ i }}_; }
    #endfor
#endfor
    } else {
        for (var position = lane; position < {{ length }}u; position += {{ stagers }}u) {
            let at = first + i32(unskipped(position));
            let found = load_run(base + element{{ along }}(at) * stride, 0)[0];
            let element = halved(select_acc(outside(), found, inside{{ " && is_inside%d(at)" % along if axes[along].border in masked }}));
            least = min(least, magnitude(element) - 1u);
            staged[slot(line, position)] = element;
        }
    }
    if least < TINY { atomicStore(&has_tiny, 1u); }
}

fn value_of(a: Acc) -> Value { return a{{ ".value" if wrapped.tag }}; }

fn halved(found: Acc) -> Float {
    let one = value_of(found);
    let element = select(NAN, one.center, all(one.squares == ZERO));
    return {{ "select(element, MISSING, is_empty(one))" if holes else "element" }};
}

fn is_present(element: Float) -> bool { return {{ "any(element != MISSING)" if holes else "true" }}; }

// A deviation is `element * factor - moved`, in units of 2^scale.
struct Anchor { center: Float, scale: u32, factor: Real, moved: Real }

// Any element of the windows from `corner` on, or 0 if they have none.
fn any_element(corner: u32) -> Float {
    for (var r = 0u; r < p.kernel.run_count; r++) {
        let run = p.kernel.runs[r];
        for (var i = 0u; i < run.elements + BLOCK - 1u; i++) {
            let element = staged[corner + run.start + i * STEP];
            if is_finite(element) { return element; }
        }
    }
    return ZERO;
}

// `largest` is the magnitude of an element, or of a deviation, that every window has.
fn anchor_at(center: Float, largest: u32) -> Anchor {
    // Zeros say nothing of the scale. One that is too fine only overflows, but one that is too coarse would go unseen.
    let guess = select({{ bias }}u, {{ bias - 2 * tiny }}u, atomicLoad(&has_tiny) != 0u);
    let scale = select(clamp(largest >> {{ shift }}u, LEAST_SCALE, {{ 2 * bias - 1 }}u), guess, largest == 0u);
    let factor = power_of_two({{ 2 * bias }}u - scale);
    return Anchor(center, scale, factor, real(center) * factor);
}

// The mean of the middle, or else of a few elements of the core. If they are all alike, it is exactly that element.
fn find_anchor(corner: u32, between: Value) -> Anchor {
#if middles
    if !is_empty(between) {
        let center = add(between.center, between.offset);
        return anchor_at(center, max(magnitude(center), select(between.scale << {{ shift }}u, 0u, all(between.squares == ZERO))));
    }
#endif
    var first = MISSING;
#for i in range(samples)
    let element{{ i }}_ = staged[corner + p.kernel.samples[{{ i // 4 }}][{{ i % 4 }}]];
    first = select(first, element{{ i }}_, is_finite(element{{ i }}_));
#endfor
#if holes
    if !is_finite(first) { first = any_element(corner); }
#endif
    var largest = magnitude(first);
    var mean = Real();
#for i in range(samples) if samples > 1
    let sample{{ i }} = {{ "select(first, element%d_, is_finite(element%d_))" % (i, i) if holes else "element%d_" % i }};
    largest = max(largest, magnitude(sample{{ i }}));
    // Adding a zero that the compiler cannot see keeps fast-math from summing the samples first, which overflows.
    mean = fma(real(subtract(sample{{ i }}, first) + p.reducer.zero), {{ 1 / samples }}, mean);
#endfor
    return anchor_at(real_bits(real(first) + mean), largest);
}

struct Sums { count: Real, total: Real, squares: Real }

fn joined(a: Sums, b: Sums) -> Sums { return Sums(a.count + b.count, a.total + b.total, a.squares + b.squares); }

fn as_sums(value: Value, anchor: Anchor) -> Sums {
    let apart = subtract(value.center, anchor.center) ^ Float(p.reducer.zero);
    let mean = real(add(apart, value.offset)) * anchor.factor;
    let count = real(count_float(value.count));
    let total = mean * count;
    let squares = rescaled(value.squares, min(value.scale, anchor.scale), anchor.scale);
    if is_empty(value) { return Sums(); }
    return Sums(count, total, fma(mean, total, real(squares)));
}

fn with_element(sums: Sums, anchor: Anchor, at: u32) -> Sums {
    let element = staged[at];
    let deviation = real(select(ZERO, real_bits(fma(real(element), anchor.factor, -anchor.moved)), is_present(element)));
    let count = real(select(real_bits(sums.count), real_bits(sums.count + 1.0), is_present(element)));
    return Sums(count, sums.total + deviation, fma(deviation, deviation, sums.squares));
}

// Elements that follow each other. Short sums are joined, which keeps the rounding of a long one small.
fn sum_of(anchor: Anchor, start: u32, elements: u32) -> Sums {
    var sums = Sums();
    var i = 0u;
    for (; i + 8u <= elements; i += 8u) {
        let at = start + i * STEP;
        sums = joined(sums, {{ "with_element(" * 8 }}Sums(){% for e in range(8) %}, anchor, at + {{ e }}u * STEP){% endfor %});
    }
    for (; i < elements; i++) { sums = with_element(sums, anchor, start + i * STEP); }
    return sums;
}

struct Attempt { value: Value, failed: bool }

fn from_sums(sums: Sums, anchor: Anchor) -> Attempt {
    let mean = sums.total / max(sums.count, 1.0);
    let squares = real_bits(fma(-mean, sums.total, sums.squares));
    let offset = real_bits(mean * power_of_two(anchor.scale));
    let value = Value(anchor.center, offset, squares, {{ "U64(u32(sums.count), 0u)" if is_wide else "real_bits(sums.count)" }}, anchor.scale);
    let whole = magnitude(real_bits(sums.squares));
    // A NaN is the right result. Long before an infinity, the reducer's own arithmetic on these sums could overflow.
    return Attempt(value, whole <= INFINITY && (whole > {{ bias + (900 if is_wide else 100) }}u << {{ shift }}u || sums.squares > MOST_CANCELLED * real(squares)));
}

// One window by the reducer alone.
fn merged(corner: u32, between: Value) -> Value {
    var value = between;
    for (var r = 0u; r < p.kernel.run_count; r++) {
        let run = p.kernel.runs[r];
        for (var i = 0u; i < run.elements; i++) {
            let element = staged[corner + run.start + i * STEP];
            let one = Value(element, ZERO, select(NAN, ZERO, is_finite(element)), {{ "U64(1u, 0u)" if is_wide else "ONE" }}, LEAST_SCALE);
            if is_present(element) { value = value_combine(value, one); }
        }
    }
    return value;
}

fn finished(value: Value) -> Result {
    return finish({{ "Acc(value, %s)" % ("value.count.x" if is_wide else "u32(real(value.count))") if wrapped.tag else "value" }}, Divisor());
}

// The results of the windows from `corner` on, of which the first `count` matter.
fn block_of(corner: u32, count: u32, between: Value) -> array<Result, BLOCK> {
    let anchor = find_anchor(corner, between);
    var core = {{ "as_sums(between, anchor)" if middles else "Sums()" }};
#for j in range(block)
    var own{{ j }} = Sums();
#endfor
    for (var r = 0u; r < {{ "1u" if runs == 1 else "p.kernel.run_count" }}; r++) {
        let run = p.kernel.runs[r];
        let start = corner + run.start;
#if runs > 1
        if run.elements < BLOCK - 1u {
            for (var i = 0u; i < run.elements; i++) {
    #for j in range(block)
                own{{ j }} = with_element(own{{ j }}, anchor, start + (i + {{ j }}u) * STEP);
    #endfor
            }
            continue;
        }
#endif
        // Each window has the run's core, the end of what lies before that, and the start of what lies after it.
        core = joined(core, sum_of(anchor, start + (BLOCK - 1u) * STEP, run.elements + 1u - BLOCK));
        var head = Sums();
        var tail = Sums();
        let stop = start + run.elements * STEP;
#for j in range(block - 1)
        head = with_element(head, anchor, start + {{ block - 2 - j }}u * STEP);
        own{{ block - 2 - j }} = joined(own{{ block - 2 - j }}, head);
        tail = with_element(tail, anchor, stop + {{ j }}u * STEP);
        own{{ j + 1 }} = joined(own{{ j + 1 }}, tail);
#endfor
    }
    var failed = 0u;
#for j in range(block)
    let attempt{{ j }} = from_sums(joined(core, own{{ j }}), anchor);
    var result{{ j }}_ = finished(attempt{{ j }}.value);
    failed |= select(0u, {{ 2 ** j }}u, attempt{{ j }}.failed);
#endfor
    for (failed &= (1u << min(count, BLOCK)) - 1u; failed != 0u; failed &= failed - 1u) {
        let j = firstTrailingBit(failed);
        let again = finished(merged(corner + j * STEP, between));
#for j in range(block)
        result{{ j }}_ = select(result{{ j }}_, again, j == {{ j }}u);
#endfor
    }
    return array({% for j in range(block) %}result{{ j }}_, {% endfor %});
}

fn invoke(group: u32, member: u32) {
    if member == 0u { atomicStore(&has_tiny, 0u); }
    workgroupBarrier();
    let line = {{ "member / LANES" if contiguous else "member % LINES" }};
    let lane = {{ "member % LANES" if contiguous else "member / LINES" }};

    // The outputs of this line and segment: how many, where the first goes and how far apart.
    let number = group * LINES + line;
    let own = find_line(number);
    let width = {{ "1u" if contiguous else "p.kernel.width" }};
    let first_output = own.segment * p.kernel.outputs;
    let has_outputs = number < p.kernel.planes * p.kernel.pitch && own.column < width;
    let count = select(0u, min(p.kernel.outputs, {{ y }}.count - first_output), has_outputs);
    let start = (own.outer * {{ y }}.count + first_output) * width + own.column;
    let between = middle(select(0u, (own.outer * p.kernel.segments + own.segment) * width + own.column, has_outputs));
#if halo
    if member < {{ stagers }}u * STEP { stage(group * LINES + member % STEP, member % STEP, member / STEP); }
#else
    stage(number, line, lane);
#endif
    workgroupBarrier();

    var results = array<Result, BLOCK>();
    if lane * BLOCK < count { results = block_of(slot(line, lane * BLOCK), count - lane * BLOCK, value_of(between)); }
#if contiguous or writes[0] > 1
    // Results go through workgroup memory again, to be stored side by side.
    workgroupBarrier();
    #for j in range(block)
    staged[slot(line, lane * BLOCK + {{ j }}u)] = results[{{ j }}];
    #endfor
    workgroupBarrier();
    #set per_lane = writes[0] if contiguous else 1
    #for i in range((block + per_lane - 1) // per_lane)
    {
        let j = (lane + {{ i }}u * LANES) * {{ per_lane }}u;
        if j < count{{ " && line % RUN == 0u" if not contiguous }} {
            let run = array({% for e in range(writes[0]) %}staged[slot(line, j) + {{ e }}u], {% endfor %});
            store_run(start + j * width, run, array<Divisor, RUN>(), {{ "count - j" if contiguous else "RUN" }});
        }
    }
    #endfor
#else
    #for j in range(block)
    if lane * BLOCK + {{ j }}u < count {
        store_run(start + (lane * BLOCK + {{ j }}u) * width, array(results[{{ j }}]), array<Divisor, RUN>(), 1u);
    }
    #endfor
#endif
}
