// Computes a formula for each element of a dense array, from inputs that broadcast to its shape and lie in any order.
// An invocation computes a run of neighbouring elements, and stores them as one vector.
{# Inputs:
   formula  a `Formula`, without its constants
   run      the elements of one invocation
   looped   whether they are computed in a loop, which compiles the formula only once
   rank     the axes of the result, outermost in memory first; 0 if no input needs them
   layouts  for each input, how it holds the elements of a run:
            "dense", in the same places as the result;  "shifted", the same from some later element on;
            "single", as its only element;
            "along", as one aligned run somewhere;  "across", as one element somewhere;  or "scattered"
   tile_runs  unless it is 0, a workgroup takes a tile of this many runs from each of several rows, so that it reads
            neighbouring elements of a transposed input too
#}
#from "common/memory.wgsl" import source, sink with context
#from "map/formulas/formula.wgsl" import functions with context
#include "numbers/wide.wgsl"
#include "numbers/exact.wgsl"
#include "numbers/float16.wgsl"
#include "common/grid.wgsl"
#set result = formula.result

#if rank
// `origin` is where the dispatch's first element lies along the axis. Each input has a stride, in elements.
struct Axis { @align(16) size: u32, origin: u32, {% for _ in layouts %}stride{{ loop.index0 }}: u32, {% endfor %}}
#endif
struct Params {
    first_group: u32,
    elements: u32,
#for layout in layouts
    #if layout != "dense"
    start{{ loop.index0 }}: u32,  // where the input's first element lies in its binding
    #endif
#endfor
#if tile_runs
    row: u32,
    tiles_across: u32,
#endif
    @align(16) formulas: FormulaParams,
#if rank
    @align(16) axes: array<Axis, {{ rank }}>,
#endif
}

{{ functions({"compute": formula}) }}
{{ sink("out0", layouts | length + 1, result, run, ends_early=run > 1) }}

#if rank
alias Place = array<u32, {{ rank }}>;

fn place_of(index: u32) -> Place {
    var place: Place;
    var rest = index;
    #for i in range(1, rank) | reverse
    rest += p.axes[{{ i }}].origin;
    place[{{ i }}] = rest % p.axes[{{ i }}].size;
    rest /= p.axes[{{ i }}].size;
    #endfor
    place[0] = rest + p.axes[0].origin;
    return place;
}

// The place of the next element, found without dividing.
fn after(before: Place) -> Place {
    var place = before;
    var carry = 1u;
    #for i in range(1, rank) | reverse
    place[{{ i }}] += carry;
    carry = u32(place[{{ i }}] == p.axes[{{ i }}].size);
    place[{{ i }}] *= 1u - carry;
    #endfor
    place[0] += carry;
    return place;
}
#endif

#for t in formula.inputs
    #set k = loop.index0
    #set layout = layouts[k]
    #set vector = [run, 16 // t.size] | min if layout in ("dense", "shifted", "along") else 1
{{ source("in%d" % k, k + 1, t, vector, layout != "shifted") }}
    #if layout not in ("dense", "shifted", "single")
fn offset{{ k }}(place: Place) -> i32 {
    return i32(p.start{{ k }}{% for i in range(rank) %} + place[{{ i }}] * p.axes[{{ i }}].stride{{ k }}{% endfor %});
}
    #endif

// The elements of this input for the run that starts at `first`.
fn elements{{ k }}(first: u32) -> array<{{ t.wgsl }}, {{ run }}> {
    #if layout == "scattered"
    let place0 = place_of(first);
        #for i in range(1, run)
    let place{{ i }} = after(place{{ i - 1 }});
        #endfor
    return array({% for i in range(run) %}load_in{{ k }}(offset{{ k }}(place{{ i }}), 0)[0], {% endfor %});
    #else
        #set known = {"dense": "i32(first)", "shifted": "i32(p.start%d + first)" % k, "single": "i32(p.start%d)" % k}
    let at = {{ known.get(layout, "offset%d(place_of(first))" % k) }};
        #if layout in ("single", "across")
    let element = load_in{{ k }}(at, 0)[0];
    return array({{ "element, " * run }});
        #else
            #for v in range(run // vector)
    let vector{{ v }} = load_in{{ k }}(at, {{ v }});
            #endfor
    return array({% for i in range(run) %}vector{{ i // vector }}[{{ i % vector }}], {% endfor %});
        #endif
    #endif
}

#endfor
fn invoke(group: u32, member: u32) {
#if tile_runs
    // A run belongs to the row in which it starts.
    let row = group / p.tiles_across * (WORKGROUP / {{ tile_runs }}u) + member / {{ tile_runs }}u;
    let index = (row * p.row + {{ run - 1 }}u) / {{ run }}u + group % p.tiles_across * {{ tile_runs }}u + member % {{ tile_runs }}u;
    if row > p.elements / p.row || index * {{ run }}u >= (row + 1u) * p.row { return; }
#else
    let index = group * WORKGROUP + member;
#endif
    let first = index * {{ run }}u;
    if first >= p.elements { return; }
#for _ in layouts
    {{ "var" if looped else "let" }} run{{ loop.index0 }} = elements{{ loop.index0 }}(first);
#endfor
#if looped
    var results: array<{{ result.wgsl }}, {{ run }}>;
    for (var i = 0u; i < min({{ run }}u, p.elements - first); i++) {
        results[i] = compute({% for _ in layouts %}run{{ loop.index0 }}[i], {% endfor %});
    }
#else
    let results = array(
    #for i in range(run)
        compute({% for _ in layouts %}run{{ loop.index0 }}[{{ i }}], {% endfor %}),
    #endfor
    );
#endif
    store_out0(first, results, p.elements - first);
}
