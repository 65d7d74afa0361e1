// For places along the middle of three axes, finds the element of the same line whose value plus its cost from there is
// least: the lower envelope of a parabola, or of another metric's curve, for each element. Of equals it takes the
// first.
//
// The winner never moves backward as the place moves forward. So a level that takes every 8^k-th place leaves the next
// level only the elements between the winners of two neighbours, and each level has about one line's work to do.
{# Inputs:
   metric    "euclidean", whose values are squares;  "taxicab";  or "chessboard"
   work      the type of the values: uint32, or float64
   bounded   whether the winners of a coarser level are given
   together  the neighbouring places that an invocation takes, which is 1 or 8
   ahead     the elements that it loads at once
   gives     "winners", for the next level;  "values";  or "values and sources"
   formula   if the values are the only result, what to make of each, or none
#}
#from "map/formulas/formula.wgsl" import functions with context
#include "numbers/wide.wgsl"
#include "numbers/exact.wgsl"
#include "numbers/float16.wgsl"
#set copies_params = true
#include "common/grid.wgsl"

// A line has `size` elements, which lie `step` apart in the metric. The level has `count` places, which lie `spacing`
// elements apart but for the last, and the coarser one has `coarser`. A source gains its winner's index at `shift`.
struct Params {
    first_group: u32, items: u32, size: u32, inner: u32, count: u32, spacing: u32, coarser: u32, shift: u32,
    step: {{ work.wgsl }},
#if formula
    @align(16) formulas: FormulaParams,
#endif
}
alias Value = {{ work.wgsl }};
@group(0) @binding(1) var<storage, read> values: array<Value>;
#if bounded
@group(0) @binding(2) var<storage, read> bounds: array<u32>;
#endif
@group(0) @binding(3) var<storage, read_write> results: array<{{ "u32" if gives == "winners" else formula.result.wgsl if formula else "Value" }}>;
#if gives == "values and sources"
@group(0) @binding(4) var<storage, read> sources: array<U64>;
@group(0) @binding(5) var<storage, read_write> new_sources: array<U64>;
#endif
#if formula
{{ functions({"finish": formula}) }}
#endif

// No value is negative, so floats order as their bits do.
#if work.kind == "f"
#include "numbers/arithmetic.wgsl"
fn below(a: Value, b: Value) -> bool { return less64(a, b); }
fn cost(a: u32, b: u32) -> Value {
    let gap = multiply(from_integer(U64(max(a, b) - min(a, b), 0u)), p.step);
    return {{ "multiply(gap, gap)" if metric == "euclidean" else "gap" }};
}
#else
fn add(a: Value, b: Value) -> Value { return a + b; }
fn below(a: Value, b: Value) -> bool { return a < b; }
fn cost(a: u32, b: u32) -> Value {
    let gap = a * p.step - b * p.step;
    return {{ "gap * gap" if metric == "euclidean" else "u32(abs(i32(gap)))" }};
}
#endif

fn total(value: Value, gap: Value) -> Value { return {{ "select(value, gap, below(value, gap))" if metric == "chessboard" else "add(value, gap)" }}; }

{# Loads `ahead` elements, whose indices follow from `i`, and lets each try for each place. #}
#macro try_elements(index, wins)
    #for i in range(ahead)
        let element{{ i }} = {{ index % i }};
        let value{{ i }} = values[line + element{{ i }} * p.inner];
    #endfor
    #for i, k in (ahead, together) | box
        {
            let offered = total(value{{ i }}, cost(place{{ k }}, element{{ i }}));
            let wins = {{ wins % {"best": "best%d" % k} }};
            best{{ k }} = select(best{{ k }}, offered, wins);
            winner{{ k }} = select(winner{{ k }}, element{{ i }}, wins);
        }
    #endfor
#endmacro

fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item >= p.items { return; }
    let shares = (p.count + {{ together - 1 }}u) / {{ together }}u;
    let first = item / p.inner % shares * {{ together }}u;
    let outer = item / p.inner / shares;
    let across = item % p.inner;
    let line = outer * p.size * p.inner + across;
    var low = 0u;
    var high = p.size - 1u;
#if bounded
    // Rounding can put the winners of two near ties in the wrong order.
    let before = bounds[(outer * p.coarser + first / 8u) * p.inner + across];
    let after = bounds[(outer * p.coarser + min(first / 8u + 1u, p.coarser - 1u)) * p.inner + across];
    low = min(before, after);
    high = max(before, after);
#endif
#for k in range(together)
    let place{{ k }} = min((first + {{ k }}u) * p.spacing, p.size - 1u);
    var best{{ k }} = Value(0xffffffffu);
    var winner{{ k }} = low;
#endfor
#set last = together - 1
    // The search goes outward, and ends on each side where the cost alone is too great.
    let start = clamp(place0, low, high);
    for (var next = start; next <= high; next += {{ ahead }}u) {
        if next > place{{ last }} && !below(cost(place{{ last }}, next), best{{ last }}) { break; }
{{ try_elements("min(next + %du, high)", "below(offered, %(best)s)") }}
    }
    for (var end = i32(start); end > i32(low); end -= {{ ahead }}) {
        if below(best0, cost(place0, u32(end - 1))) { break; }
{{ try_elements("u32(max(end - 1 - %d, i32(low)))", "!below(%(best)s, offered)") }}
    }
#for k in range(together)
    if first + {{ k }}u < p.count {
        let at = (outer * p.count + first + {{ k }}u) * p.inner + across;
        results[at] = {{ ("winner%d" if gives == "winners" else "finish(best%d)" if formula else "best%d") % k }};
    #if gives == "values and sources"
        new_sources[at] = sources[line + winner{{ k }} * p.inner] | shl64(U64(winner{{ k }}, 0u), p.shift);
    #endif
    }
#endfor
}
