// Pools the bins that roi_place.wgsl has placed: ROI and fractional pooling.
{# Inputs:
   rule    as in roi_place.wgsl
   lanes   the invocations that share a bin, and take its columns in turn
   block   unless the bins are sampled, the elements along each axis that a trip takes: one, or all that a bin can have
   merges  whether a sampled bin gives the sum of its terms, and not the greatest
   index   the type of the indices of maxima, if they are wanted
   lowest  the bits of what a box's maximum starts from
   channels, halves, rank, result, work  as in roi/common/items.wgsl, which takes more
#}
#if halves
enable f16;
#endif
#from "common/memory.wgsl" import source with context
#from "numbers/cast.wgsl" import cast
#include "roi/common/items.wgsl"
#set sampled = rule == "samples"
#set each = range(channels)
{{ source("elements", 3, result) }}
@group(0) @binding(4) var<storage, read> spans: array<Span>;
#if sampled
@group(0) @binding(5) var<storage, read> taps: array<Tap>;
#elif index
@group(0) @binding(5) var<storage, read_write> indices: array<{{ index.wgsl }}>;
#endif
#if not merges
    #with keyed = work if sampled else result, least = false, absolute = false
    #include "numbers/keys.wgsl"
    #endwith
#endif

#if sampled
#include "numbers/arithmetic.wgsl"
{{ cast("to_work", result, work) }}
{{ cast("to_result", work, result) }}
struct State { value: Float }

    #if merges
fn nothing() -> State { return State(ZERO); }
fn joined(a: State, b: State) -> State { return State(add(a.value, b.value)); }
fn with_lacking(state: State) -> State { return state; }
    #else
fn nothing() -> State { return State(negated({{ work.literal(work.infinity) }})); }
fn joined(a: State, b: State) -> State { return State(from_key(greater(to_key(a.value), to_key(b.value)))); }
fn with_lacking(state: State) -> State { return joined(state, State(ZERO)); }
    #endif
fn finished(state: State) -> {{ result.wgsl }} { return to_result(state.value); }
#elif not index
// The best element so far, as a key.
struct State { key: Key }

fn nothing() -> State { return State({{ "to_key(%s)" % result.literal(lowest) if rule == "elements" else "Key()" }}); }
fn joined(a: State, b: State) -> State { return State(greater(a.key, b.key)); }

// As in torchvision, a box passes over NaN.
fn with_element(a: State, element: Key, index: u32) -> State {
    let key = to_key(element);
    return joined(a, State({{ "select(key, Key(), is_nan_key(key))" if rule == "elements" else "key" }}));
}

// An empty bin gives 0.
fn with_lacking(state: State) -> State { return State(to_key(Key())); }
fn finished(state: State) -> Key { return from_key(state.key); }
#else
// The best element so far, as a key, and its index or -1.
struct State { key: Key, index: i32 }

    #if rule == "elements"
// As in torchvision, a NaN is passed over.
fn nothing() -> State { return State(to_key({{ result.literal(lowest) }}), -1); }
fn is_better(key: Key, best: State) -> bool { return below(canonical(best.key), canonical(key)) & !is_nan_key(key); }
    #else
// As in PyTorch, the last NaN wins.
fn nothing() -> State { return State(Key(), -1); }
fn is_better(key: Key, best: State) -> bool {
    return below(canonical(best.key), canonical(key)) | is_nan_key(key) | (best.index < 0);
}
    #endif

// `b` has the greater index, unless one of the two has none.
fn then(a: State, b: State) -> State {
    let takes = is_better(b.key, a) & (b.index >= 0);
    return State(select(a.key, b.key, takes), select(a.index, b.index, takes));
}

fn with_element(a: State, element: Key, index: u32) -> State { return then(a, State(to_key(element), i32(index))); }

fn joined(a: State, b: State) -> State {
    if a.index < b.index { return then(a, b); }
    return then(b, a);
}

// An empty bin gives 0. Its index is below all others, so that it outlasts the passes that lack the bin's image.
fn with_lacking(state: State) -> State { return State(to_key(Key()), -2); }
fn finished(state: State) -> Key { return from_key(state.key); }
#endif

// Hands one channel's state on to the next pass, or stores its result.
fn deliver(item: u32, at: array<u32, {{ rank + 2 }}>, number: u32, own: State, lacks: bool) {
    var state = own;
    if lacks { state = with_lacking(state); }
    if p.is_first == 0u { state = joined(states[number * p.items + item], state); }
    if p.is_last == 0u {
        states[number * p.items + item] = state;
    } else if channel(at[1], number) < p.channels {
        store_results(result_place(at, number), array(finished(state)), 1u);
#if index
        let index = max(state.index, -1);
        indices[index_place(at, number)] = {{ "u32(index)" if index.size == 4 else "U64(u32(index), u32(index >> 31u))" }};
#endif
    }
}

#if lanes > 1
var<workgroup> parts: array<State, {{ channels }}u * WORKGROUP>;
#endif

fn invoke(group: u32, member: u32) {
    let lane = member % {{ lanes }}u;
    let wanted = group * (WORKGROUP / {{ lanes }}u) + member / {{ lanes }}u;
    let item = min(wanted, p.items - 1u);
    let at = coordinates(item);
    let box = {{ "at[0] * p.channels + at[1]" if rule == "fractions" else "at[0]" }};
#for i in range(rank)
    let entry{{ i }} = box * p.tables.box_spans + p.axes[{{ i + 2 }}].first_entry + at[{{ i + 2 }}];
    let span{{ i }} = spans[entry{{ i }}];
#endfor
    let is_empty = {% for i in range(rank) %}{{ " | " if i }}(span{{ i }}.count == 0u){% endfor %};
    let lacks = {% for i in range(rank) %}{{ " | " if i }}(span{{ i }}.lacks != 0u){% endfor %};
    let is_idle = (wanted != item) | (is_empty & (p.is_first == 0u) & (p.is_last == 0u) & !lacks);
    let image = p.source_start + {{ "at[0]" if rule == "fractions" else "span0.image" }} * p.axes[0].source_stride;
#for c in each
    let plane{{ c }} = image + real_channel(at[1], {{ c }}u) * p.axes[1].source_stride;
    var state{{ c }} = nothing();
#endfor

#if sampled
    for (var i = 0u; i < select(span0.count, 0u, is_empty); i++) {
        let row = taps[i * p.tables.spans + entry0];
    #for c in each
        var row{{ c }} = nothing();
    #endfor
        for (var j = lane; j < span1.count; j += {{ lanes }}u) {
            let column = taps[j * p.tables.spans + entry1];
            let place = row.element * p.axes[2].source_stride + column.element * p.axes[3].source_stride;
    #for c in each
            let element{{ c }} = to_work(load_elements(i32(plane{{ c }} + place), 0)[0]);
    #endfor
    #for c in each
            row{{ c }} = joined(row{{ c }}, State(multiply(column.weight, element{{ c }})));
    #endfor
        }
    #for c in each
        state{{ c }} = joined(state{{ c }}, State(multiply(row.weight, row{{ c }}.value)));
    #endfor
    }
#else
    // The loads of one trip overlap. Where a tile cuts a bin short, its last element is taken again, which does no
    // harm.
    #for i in range(rank)
        #set first, apart = ("lane", lanes) if loop.last else ("0u", 1)
    let end{{ i }} = span{{ i }}.first + span{{ i }}.count;
    for (var i{{ i }} = span{{ i }}.first + {{ first }}; i{{ i }} < end{{ i }}; i{{ i }} += {{ apart * block[i] }}u) {
        #for t in range(block[i])
        let at{{ i }}_{{ t }} = {{ "min(i%d + %du, end%d - 1u)" % (i, t, i) if t else "i%d" % i }};
        #endfor
    #endfor
    #for tap in block | box
        #set n = loop.index0
        let place{{ n }} = 0u{% for t in tap %} + at{{ loop.index0 }}_{{ t }} * p.axes[{{ loop.index0 + 2 }}].source_stride{% endfor %};
        let index{{ n }} = 0u{% for t in tap %} + (p.axes[{{ loop.index0 + 2 }}].first_element + at{{ loop.index0 }}_{{ t }}) * p.axes[{{ loop.index0 + 2 }}].plane_stride{% endfor %};
        #for c in each
        state{{ c }} = with_element(state{{ c }}, load_elements(i32(plane{{ c }} + place{{ n }}), 0)[0], index{{ n }});
        #endfor
    #endfor
    {{ "}" * rank }}
#endif

#if lanes > 1
    #for c in each
    parts[{{ c }}u * WORKGROUP + member] = state{{ c }};
    #endfor
    workgroupBarrier();
    if is_idle { return; }
    for (var number = lane; number < {{ channels }}u; number += {{ lanes }}u) {
        let first = number * WORKGROUP + member - lane;
        var state = parts[first];
    #for other in range(1, lanes)
        state = joined(state, parts[first + {{ other }}u]);
    #endfor
        deliver(item, at, number, state, lacks);
    }
#else
    if is_idle { return; }
    #for c in each
    deliver(item, at, {{ c }}u, state{{ c }}, lacks);
    #endfor
#endif
}
