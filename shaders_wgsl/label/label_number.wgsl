// Puts the number of its object in the place of each run's parent, which is a root. Objects are numbered from 1, in the
// order of their roots.
{# Inputs:
   report  "count", to note the number of objects;  "firsts", to note that and then each one's first element;
           or "renumbered", to look each number up in a table
#}
#include "common/grid.wgsl"
#include "label/common/runs.wgsl"

struct Params { first_group: u32, @align(16) mask: Mask }
@group(0) @binding(1) var<storage, read> mask: array<u32>;
@group(0) @binding(2) var<storage, read_write> parents: array<u32>;
// For each word, counted from 1: a bit for each run that is a root, and the number of roots up to its end.
@group(0) @binding(3) var<storage, read> roots: array<u32>;
@group(0) @binding(4) var<storage, read> totals: array<u32>;
@group(0) @binding(5) var<storage, {{ "read" if report == "renumbered" else "read_write" }}> table: array<u32>;

fn invoke(group: u32, member: u32) {
    let word = group * WORKGROUP + member;
    if word >= p.mask.words { return; }
#if report != "renumbered"
    if word == 0u { table[0] = totals[p.mask.words]; }
#endif
    var id = first_id(word);
    for (var left = starts_of(mask[word]); left != 0u; left &= left - 1u) {
        let root = parents[place_of(id)];
        let number = totals[root / 32u] - countOneBits(roots[root / 32u] >> (root % 32u)) + 1u;
        parents[place_of(id)] = {{ "table[number]" if report == "renumbered" else "number" }};
#if report == "firsts"
        let element = word / p.mask.row_words * p.mask.width + word % p.mask.row_words * 32u + countTrailingZeros(left);
        if root == id { table[number] = element; }
#endif
        id++;
    }
}
