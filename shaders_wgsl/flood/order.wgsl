// Compares neighbours by when a flood takes them: by its level there, and then by its steps at that level. Of equals, a
// queue would take first the one whose parent it took first. An invocation takes one element.
{# Inputs:
   level    the type of the levels
   label    that of the labels, for the lines
   gives    "first parents": the flat index of the first neighbour, or its own for a marker and where no step reaches.
            In the place of the parents it is given whether each element is a marker.
            "parents": the same, with ties broken by the parents so far.
            "lines": 0 if an earlier neighbour has kept another label, and else 1.
#}
#include "numbers/wide.wgsl"
#include "common/grid.wgsl"

// `sources` has a bit for each neighbour, by its place in C order in the block of 3 x 3 x 3 around an element.
struct Params { first_group: u32, depth: u32, height: u32, width: u32, sources: u32 }
@group(0) @binding(1) var<storage, read_write> results: array<u32>;
@group(0) @binding(2) var<storage, read> levels: array<{{ level.wgsl }}>;
@group(0) @binding(3) var<storage, read> steps: array<u32>;
@group(0) @binding(4) var<storage, read> parents: array<u32>;
#if gives == "lines"
@group(0) @binding(5) var<storage, read> labels: array<{{ label.wgsl }}>;
@group(0) @binding(6) var<storage, read> kept: array<u32>;
#endif

const NEVER = 0xffffffffu;
// Lines of parents are followed this far. On a flat image they could tie all the way.
const GENERATIONS = {{ 1 if gives == "first parents" else 24 }};

fn is_marker(at: u32) -> bool { return parents[at] {{ "!= 0u" if gives == "first parents" else "== at" }}; }

fn comes_before(one: u32, other: u32) -> bool {
    var a = one;
    var b = other;
    for (var i = 0; i < GENERATIONS && a != b; i++) {
#if level.size == 8
        if any(levels[a] != levels[b]) { return less64(levels[a], levels[b]); }
#else
        if levels[a] != levels[b] { return levels[a] < levels[b]; }
#endif
        if steps[a] != steps[b] { return steps[a] < steps[b]; }
        // The markers are in the queue from the start.
        if is_marker(a) || is_marker(b) { return is_marker(a) && (a < b || !is_marker(b)); }
        a = parents[a];
        b = parents[b];
    }
    return one < other;
}

fn invoke(group: u32, member: u32) {
    let at = group * WORKGROUP + member;
    let sizes = vec3(p.depth, p.height, p.width);
    let place = vec3(at / p.width / p.height, at / p.width % p.height, at % p.width);
    if place.x >= p.depth { return; }
    var result = {{ "1u" if gives == "lines" else "at" }};
    if steps[at] != NEVER && !is_marker(at) {
        for (var left = p.sources; left != 0u; left &= left - 1u) {
            let bit = countTrailingZeros(left);
            let there = place + vec3(bit / 9u, bit / 3u % 3u, bit % 3u) - vec3(1u);
            if any(there >= sizes) { continue; }
            let other = (there.x * p.height + there.y) * p.width + there.z;
            if steps[other] == NEVER { continue; }
#if gives == "lines"
            if kept[other] == 0u || {{ "all" if label.size == 8 }}(labels[other] == labels[at]) { continue; }
            if comes_before(other, at) { result = 0u; }
#else
            if result == at || comes_before(other, result) { result = other; }
#endif
        }
    }
    results[at] = result;
}
