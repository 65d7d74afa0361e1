// Any window that has weights or a footprint, tap by tap. Each invocation computes BLOCK outputs in a line along one
// axis, and as many such lines side by side as fill a word. A table lists the window in pieces, each of a few taps
// along that axis. So the outputs of a line share the elements of a piece, and the shader does not depend on the
// window.
{# Inputs:
   along    the number of that axis
   looped   the numbers of the axes that have windows, and of that one
   block    outputs of a line
   lines    of one invocation
   piece    the taps of a piece, and how many of the first ones every piece uses
   pieces   their number if it is compiled in, else 0
   stride   the vectors that a piece takes in the table
   quads    the vectors of the table if it is among the parameters, else 0
   axes, wrapped, sources, sinks, beside, writes  as in window/common/reduction.wgsl; that and window/common/weighing.wgsl take more
#}
#include "window/common/reduction.wgsl"
#set reducer = wrapped.reducer
#from "window/common/weighing.wgsl" import sums, weigher, finisher, unpacked with context
#from "window/common/lines.wgsl" import elements_of_line with context
#set taps, sure = piece
#set masked = "skip", "constant"
#set header = (looped | length + 4) // 4

// A piece in the table: which of its taps count, its offset along each axis of `looped`, and from the next vector on,
// its weights.
struct KernelParams {
    items: u32,
    inner: u32,   // outputs along the axes after ours
    runs: u32,    // the invocations that share those
    blocks: u32,  // along our axis
    pieces: u32,
    batch: u32,   // pieces that are summed by themselves, so that the rounding of a long sum does not pile up
#if quads
    @align(16) table: array<vec4<u32>, {{ quads }}>,
#endif
}
#if not quads
@group(0) @binding({{ 1 + (sources + sinks + beside) | length }}) var<storage, read> table: array<vec4<u32>>;
#endif

const BLOCK = {{ block }}u;
const LINES = {{ lines }}u;

{{ sums() }}
// Where the first window of a line starts: its first element along the plain axes, and its place along the others.
struct Line { base: i32, {% for i in looped %}start{{ i }}: i32, {% endfor %}}

fn quad(at: u32) -> vec4<u32> { return {{ "p.kernel.table" if quads else "table" }}[at]; }

fn find_line(outer: u32, j: u32, inner: u32) -> Line {
    var line: Line;
    var rest = inner;
#for i in range(axes | length) | reverse
    #if i == along
    line.start{{ i }} = straight(p.axes[{{ i }}].reach.start, j);
    rest = outer;
    #else
    let j{{ i }} = {{ "rest" if i in (0, along + 1) else "rest %% p.axes[%d].count" % i }};
    rest /= p.axes[{{ i }}].count;
        #if i in looped
    line.start{{ i }} = straight(p.axes[{{ i }}].reach.start, j{{ i }});
        #else
    line.base += i32(j{{ i }}) * p.axes[{{ i }}].stride;
        #endif
    #endif
#endfor
    return line;
}

#set n = block + taps - 1
// The elements under the piece that is at `at` in the table.
fn fetch(line: Line, at: u32) -> array<Acc, {{ n }}> {
    var base = line.base;
    var inside = true;
#for i in looped
    let place{{ i }} = line.start{{ i }} + i32(quad(at + {{ loop.index // 4 }}u)[{{ loop.index % 4 }}]);
    #if i != along
    base += element{{ i }}(place{{ i }}) * p.axes[{{ i }}].stride;
    inside = inside{{ " && is_inside%d(place%d)" % (i, i) if axes[i].border in masked }};
    #endif
#endfor
    let top = place{{ along }};
    let stride = {{ "p.axes[%d].stride" % along if along < axes | length - 1 else 1 }};
{{ elements_of_line(along, n, block > 1) -}}
}

{{ finisher("finished", 1) }}
{{ weigher("add_taps", taps, sure) }}
fn add_piece(sums: Sums, line: Line, number: u32) -> Sums {
    let at = number * {{ stride }}u;
    let elements = fetch(line, at);
    let weights = array({% for t in range(taps) %}{{ unpacked("quad(at + " ~ header ~ "u + %du)", t) }}, {% endfor %});
    return add_taps(sums, elements, weights, quad(at).x >> {{ sure % 32 }}u);
}

fn invoke(group: u32, member: u32) {
    let item = group * WORKGROUP + member;
    if item >= p.kernel.items { return; }
    let column = item % p.kernel.runs * LINES;
    let j = item / p.kernel.runs % p.kernel.blocks * BLOCK;
    let outer = item / p.kernel.runs / p.kernel.blocks;
#for e in range(lines)
    let line{{ e }} = find_line(outer, j, min(column + {{ e }}u, p.kernel.inner - 1u));
    var sums{{ e }} = no_sums();
#endfor

#if pieces
    #for number in range(pieces)
        #for e in range(lines)
    sums{{ e }} = add_piece(sums{{ e }}, line{{ e }}, {{ number }}u);
        #endfor
    #endfor
#else
    for (var first = 0u; first < p.kernel.pieces; first += p.kernel.batch) {
    #for e in range(lines)
        let before{{ e }} = sums{{ e }}.each;
        sums{{ e }}.each = no_sums().each;
    #endfor
        for (var number = first; number < min(first + p.kernel.batch, p.kernel.pieces); number++) {
    #for e in range(lines)
            sums{{ e }} = add_piece(sums{{ e }}, line{{ e }}, number);
    #endfor
        }
    #for e in range(lines)
        sums{{ e }}.each = array({% for i in range(block) %}combine(before{{ e }}[{{ i }}], sums{{ e }}.each[{{ i }}]), {% endfor %});
    #endfor
    }
#endif

#for e in range(lines)
    let results{{ e }} = finished(sums{{ e }});
#endfor
    let count = p.axes[{{ along }}].count;
    let at = (outer * count + j) * p.kernel.inner + column;
    let divisors = array({% for e in range(writes[0]) %}as_divisor(p.divisor), {% endfor %});
#if along == axes | length - 1
    #for run in range(block) | batch(writes[0])
    if j + {{ run[0] }}u < count {
        store_run(at + {{ run[0] }}u, array({% for i in run %}results0[{{ i }}], {% endfor %}), divisors, count - j - {{ run[0] }}u);
    }
    #endfor
#else
    #for i in range(block)
    if j + {{ i }}u < count {
        let run = array({% for e in range(lines) %}results{{ e }}[{{ i }}], {% endfor %});
        store_run(at + {{ i }}u * p.kernel.inner, run, divisors, p.kernel.inner - column);
    }
    #endfor
#endif
}
