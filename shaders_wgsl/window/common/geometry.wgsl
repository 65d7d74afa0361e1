// Where windows lie. The kernel's parameters `p` have a member `axes`, an array of `Axis`.
{# Inputs:
   axes  an `AxisVariant` for each axis
#}

// floor((j * numerator + offset) / den), split by the host so that nothing overflows.
struct Edge { step: i32, base: i32, rest: u32, phase: u32, ratio: u32, den: u32, short_rest: u32, short_phase: u32 }
struct Reach { @align(16) start: Edge, stop: Edge, size: i32, dilation: i32 }
struct Axis {
    reach: Reach,           // the elements that a window reads
    counted: Reach,         // the elements that its divisor counts
    forward_first: Edge,    // on a transposed axis, where the forward windows start,
    forward_dilation: i32,  // and how far apart their taps are
    count: u32,             // outputs
    stride: i32,            // of the input, in elements
    items: u32,             // the kernel's units of work
    parts: u32,             // the outputs that a long window is cut into
    span: i32,              // the elements of each of those parts
    offset_unit: u32,       // one step along this axis, in the offset of a picked element,
    offset_mask: u32,       // and this axis's bits there
}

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

// Which tap of window `w` the element `at` is. On a transposed axis, which tap of forward window `at` the output is.
fn tap{{ i }}(w: Window, at: i32) -> i32 {
    return {{ "w.origin - sloped(%s.forward_first, u32(at))" % a if axis.backward else "at - w.origin" }};
}

fn is_inside{{ i }}(at: i32) -> bool { return u32(at) < u32({{ a }}.reach.size); }

// The element that position `at` reads. Unless the axis has `many_periods`, `at` is within one length of it.
fn element{{ i }}(at: i32) -> i32 {
    let last = {{ a }}.reach.size - 1;
    #if axis.border == "wrap"
    return {{ "modulo(at, last + 1)" if axis.many_periods else "at + (i32(at < 0) - i32(at > last)) * (last + 1)" }};
    #elif axis.border == "symmetric"
    let near = {{ "modulo(at, 2 * last + 2)" if axis.many_periods else "max(at, -1 - at)" }};
    return min(near, 2 * last + 1 - near);
    #elif axis.border == "reflect"
    let near = {{ "modulo(at, max(2 * last, 1))" if axis.many_periods else "abs(at)" }};
    return min(near, 2 * last - near);
    #else
    return clamp(at, 0, last);
    #endif
}

    #if axis.counted
fn count_elements{{ i }}(j: u32) -> u32 {
    let counted = {{ a }}.counted;
        #if axis.counted == "own"
    let window = window{{ i }}(j);
    return u32(max(window.stop - window.first, 0));
        #elif axis.counted == "plain"
    return u32(max(min(straight(counted.stop, j), counted.size) - max(straight(counted.start, j), 0), 0));
        #else
    let elements = min(sloped(counted.stop, j), counted.size) - first_inside(sloped(counted.start, j), counted.dilation);
    return u32(max(elements, 0) + counted.dilation - 1) / u32(counted.dilation);
        #endif
}

    #endif
#endfor
