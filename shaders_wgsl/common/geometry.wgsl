// Where windows lie. The layout of `Params` is written by wgpool/_plan/kernels/params.py.

// floor((j * numerator + offset) / den), split by the host so that nothing overflows.
struct Edge { step: i32, base: i32, rest: u32, phase: u32, ratio: u32, den: u32, short_rest: u32, short_phase: u32 }
struct Reach { start: Edge, stop: Edge, size: i32, dilation: i32, gap0: u32, gap1: u32 }
struct Axis {
    reach: Reach,   // the cells that a window reads
    tally: Reach,   // the cells that its divisor counts
    anchor: Edge,   // for a gradient, where the forward windows start
    count: u32, stride: i32, items: u32, parts: u32,
    span: i32, weight: u32, field: u32, sieve: i32,
}
struct Params {
    first_group: u32, items: u32, min_count: u32, fill_count: u32,
    divisor: U64, gain: U64,
    fill: vec4<u32>, power: vec4<u32>, root: vec4<u32>,
    extra: vec4<u32>,
    axes: array<Axis, {{ axes | length }}>,
}
@group(0) @binding(0) var<uniform> p: Params;

fn straight(e: Edge, j: u32) -> i32 { return i32(j) * e.step + e.base; }

// In 16-bit fixed point, which is exact while j * den is small.
fn short(e: Edge, j: u32) -> i32 { return straight(e, j) + i32((j * e.short_rest + e.short_phase) >> 16u); }

fn sloped(e: Edge, j: u32) -> i32 {
    let guess = mul_high(j, e.ratio);
    let left = j * e.rest + e.phase - guess * e.den;
    return straight(e, j) + i32(guess + u32(left >= e.den) + u32(left >= 2u * e.den));
}

// Taps run from `first` to `stop`, and are numbered from `origin`.
struct Window { first: i32, stop: i32, origin: i32 }

// The first of the taps start, start + dilation, ... that is not negative.
fn first_inside(start: i32, dilation: i32) -> i32 {
    return start + (max(-start, 0) + dilation - 1) / dilation * dilation;
}

// Signed `%` of a negative number is wrong on some drivers.
fn modulo(a: i32, n: i32) -> i32 {
    let rest = i32(u32(max(a, -1 - a)) % u32(n));
    return select(rest, n - 1 - rest, a < 0);
}

#for axis in axes
    #set i = loop.index0
    #set a = "p.axes[%d]" % i
    #set edge = axis.edge
fn window{{ i }}(output: u32) -> Window {
    let j = output{{ " / %s.parts" % a if axis.parted }};
    var start = {{ edge }}({{ a }}.reach.start, j);
    var stop = {{ edge }}({{ a }}.reach.stop, j);
    #if axis.parted
    start += i32(output - j * {{ a }}.parts) * {{ a }}.span;
    stop = start + min(stop - start, {{ a }}.span);
    #endif
    let origin = {{ "i32(j)" if axis.backward else "start" }};
    #if axis.border == "skip"
    start = {{ "first_inside(start, %s.reach.dilation)" % a if axis.dilated else "max(start, 0)" }};
    stop = min(stop, {{ a }}.reach.size);
    #endif
    return Window(start, stop, origin);
}

fn is_inside{{ i }}(at: i32) -> bool { return u32(at) < u32({{ a }}.reach.size); }

// The cell that position `at` reads. Unless the axis is `far`, `at` is within one length of it.
fn cell{{ i }}(at: i32) -> i32 {
    let last = {{ a }}.reach.size - 1;
    #if axis.border == "wrap"
    return {{ "modulo(at, last + 1)" if axis.far else "at + (i32(at < 0) - i32(at > last)) * (last + 1)" }};
    #elif axis.border == "symmetric"
    let near = {{ "modulo(at, 2 * last + 2)" if axis.far else "max(at, -1 - at)" }};
    return min(near, 2 * last + 1 - near);
    #elif axis.border == "reflect"
    let near = {{ "modulo(at, max(2 * last, 1))" if axis.far else "abs(at)" }};
    return min(near, 2 * last - near);
    #else
    return clamp(at, 0, last);
    #endif
}

    #if axis.tally
fn tally{{ i }}(j: u32) -> u32 {
    let tally = {{ a }}.tally;
        #if axis.tally == "own"
    let window = window{{ i }}(j);
    return u32(max(window.stop - window.first, 0));
        #elif axis.tally == "plain"
    return u32(max(min(straight(tally.stop, j), tally.size) - max(straight(tally.start, j), 0), 0));
        #else
    let cells = min(sloped(tally.stop, j), tally.size) - first_inside(sloped(tally.start, j), tally.dilation);
    return u32(max(cells, 0) + tally.dilation - 1) / u32(tally.dilation);
        #endif
}

    #endif
#endfor
