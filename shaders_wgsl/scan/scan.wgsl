// Running sums, maxima or minima along the middle of three axes, which is cut into blocks. Each block starts afresh, or
// from a carry.
{# Inputs:
   op         "sum", "max" or "min"
   element    the type of the input
   result     the type of the results, of the carries and of a sum
   carried    whether a second array has a carry for each block
   exclusive  whether each result leaves out the element in its own place
   along      whether the middle axis is the innermost, and a workgroup takes a block. Else one invocation does.
   run        the elements that an invocation takes in one turn
#}
#from "common/memory.wgsl" import source, sink with context
#from "numbers/cast.wgsl" import cast
#include "numbers/wide.wgsl"
#include "numbers/exact.wgsl"
#include "numbers/float16.wgsl"
#include "common/grid.wgsl"

struct Params { first_group: u32, items: u32, size: u32, inner: u32, block: u32, blocks: u32 }
{{ source("elements", 1, element) }}
#if carried
{{ source("carries", 2, result) }}
#endif
{{ sink("results", 2 + carried, result) }}

alias Acc = {{ result.wgsl }};
{{ cast("converted", element, result) }}
#if op == "sum"
    #if result.kind == "f"
#include "numbers/" ~ result.name ~ ".wgsl"
    #else
fn add(a: Acc, b: Acc) -> Acc { return {{ "a + b" if result.size == 4 else "add64(a, b)" }}; }
    #endif
fn identity() -> Acc { return Acc(); }
fn combine(a: Acc, b: Acc) -> Acc { return add(a, b); }
fn lift(x: Acc) -> Acc { return x; }
fn finish(a: Acc) -> Acc { return a; }
#else
    #with keyed = result, least = op == "min", absolute = false
#include "numbers/keys.wgsl"
    #endwith
fn identity() -> Acc { return Acc(); }
fn combine(a: Acc, b: Acc) -> Acc { return greater(a, b); }
fn lift(x: Acc) -> Acc { return to_key(x); }
fn finish(a: Acc) -> Acc { return from_key(a); }
#endif

fn element_at(at: u32) -> Acc { return lift(converted(load_elements(i32(at), 0)[0])); }
fn carry_of(item: u32) -> Acc { return {{ "lift(load_carries(i32(item), 0)[0])" if carried else "identity()" }}; }

#if along
#include "common/prefix.wgsl"
// A turn's elements pass through here, so that neighbouring members read and write neighbouring elements.
const TURN = WORKGROUP * {{ run }}u;
var<workgroup> held: array<Acc, TURN + TURN / 32u>;
fn spaced(at: u32) -> u32 { return at + at / 32u; }

fn invoke(group: u32, member: u32) {
    if group >= p.items { return; }
    let line = group / p.blocks * p.size;
    let start = line + group % p.blocks * p.block;
    let stop = min(start + p.block, line + p.size);
    var carry = carry_of(group);
    for (var first = start; first < stop; first += TURN) {
        // What lies beyond the block comes after all that is stored, so it may be any element.
    #for i in range(run)
        held[spaced(member + {{ i }}u * WORKGROUP)] = element_at(min(first + member + {{ i }}u * WORKGROUP, stop - 1u));
    #endfor
        workgroupBarrier();
        let own = spaced(member * {{ run }}u);
        let upto0 = identity();
    #for i in range(run)
        let upto{{ i + 1 }} = {{ "combine(upto%d, held[own + %du])" % (i, i) if i else "held[own]" }};
    #endfor
        let prefix = workgroup_prefix(upto{{ run }}, member);
        let before = combine(carry, prefix.before);
        carry = combine(carry, prefix.total);
    #for i in range(run)
        held[own + {{ i }}u] = combine(before, upto{{ i + 1 - exclusive }});
    #endfor
        workgroupBarrier();
    #for i in range(run)
        let place{{ i }} = member + {{ i }}u * WORKGROUP;
        if first + place{{ i }} < stop { store_results(first + place{{ i }}, array(finish(held[spaced(place{{ i }})])), 1u); }
    #endfor
    }
}
#else
fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item >= p.items { return; }
    let line = item / p.inner / p.blocks * p.size * p.inner + item % p.inner;
    let start = item / p.inner % p.blocks * p.block;
    let stop = min(start + p.block, p.size);
    var upto = carry_of(item);
    for (var first = start; first < stop; first += {{ run }}u) {
    #for i in range(run)
        let element{{ i }} = element_at(line + min(first + {{ i }}u, stop - 1u) * p.inner);
    #endfor
        let upto0 = upto;
    #for i in range(run)
        let upto{{ i + 1 }} = combine(upto{{ i }}, element{{ i }});
        if first + {{ i }}u < stop {
            store_results(line + (first + {{ i }}u) * p.inner, array(finish(upto{{ i + 1 - exclusive }})), 1u);
        }
    #endfor
        upto = upto{{ run }};
    }
}
#endif
