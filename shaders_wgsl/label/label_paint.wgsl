// Gives each element the number of its run, or 0. A bool result says whether that number is 1.
{# Inputs:
   result   int32 or bool
   aligned  whether the elements are a multiple of four
#}
#from "common/memory.wgsl" import sink with context
#include "common/grid.wgsl"
#include "label/common/runs.wgsl"

struct Params { first_group: u32, elements: u32, @align(16) mask: Mask }
@group(0) @binding(1) var<storage, read> mask: array<u32>;
@group(0) @binding(2) var<storage, read> numbers: array<u32>;
{{ sink("labels", 3, result, 4, aligned) }}

fn label_at(row: u32, column: u32) -> u32 {
    let word = min(row * p.mask.row_words + column / 32u, p.mask.words - 1u);
    let bits = mask[word];
    if ((bits >> (column % 32u)) & 1u) == 0u { return 0u; }
    let number = numbers[place_of(id_at(word, bits, column % 32u))];
    return {{ "u32(number == 1u) << 24u" if result.kind == "b" else "number" }};
}

fn invoke(group: u32, member: u32) {
    let first = (group * WORKGROUP + member) * 4u;
    if first >= p.elements { return; }
    let at0 = vec2(first / p.mask.width, first % p.mask.width);
#for i in range(3)
    let at{{ i + 1 }} = select(at{{ i }} + vec2(0u, 1u), vec2(at{{ i }}.x + 1u, 0u), at{{ i }}.y + 1u == p.mask.width);
#endfor
    store_labels(first, array({% for i in range(4) %}label_at(at{{ i }}.x, at{{ i }}.y), {% endfor %}), p.elements - first);
}
