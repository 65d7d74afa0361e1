// Any window, in loops. `lanes` invocations share each output and split its last windowed axis.
// They load vectors either `along` that axis, or across an innermost axis that has no window, in
// which case each handles a run of outputs.
#include "common/reduction.wgsl"
#set rank = axes | length
#set width = writes[0]
#set windowed = range(rank) | select("in", looped) | list

const LANES = {{ lanes }}u;
const TEAMS = WORKGROUP / LANES;
alias Run = array<Acc, {{ width }}>;

var<private> lane: u32;
#for i in windowed
var<private> w{{ i }}: Window;
#endfor

fn splat(a: Acc) -> Run { return Run({{ "a, " * width }}); }

fn combine_runs(a: Run, b: Run) -> Run {
    return Run({% for e in range(width) %}combine(a[{{ e }}], b[{{ e }}]), {% endfor %});
}

#for i in windowed
    #set a = "p.axes[%d]" % i
fn placed{{ i }}(a: Acc, at: i32) -> Acc {
    #if axes[i].backward
    let tap = w{{ i }}.origin - sloped({{ a }}.anchor, u32(at));
    return select(identity(), placed(a, tap, {{ a }}.weight, {{ a }}.field), u32(tap) % u32({{ a }}.sieve) == 0u);
    #else
    return placed(a, at - w{{ i }}.origin, {{ a }}.weight, {{ a }}.field);
    #endif
}

// Each axis has an accumulator of its own, which keeps chains of float additions short.
fn reduce{{ i }}(base: i32, inside: bool) -> Run {
    var total = splat(identity());
    #if loop.last and along
    let first = base + w{{ i }}.first;
    let cells = max(w{{ i }}.stop - w{{ i }}.first, 0);
    for (var at = (first & -{{ reads[0] }}) + i32(lane) * {{ reads[0] }}; at < first + cells; at += {{ lanes * reads[0] }}) {
        let run = gather(at, 0);
        var part = identity();
        #for e in range(reads[0])
        part = combine(part, select(identity(), placed{{ i }}(run[{{ e }}], at + {{ e }} - base), u32(at + {{ e }} - first) < u32(cells)));
        #endfor
        total[0] = combine(total[0], part);
    }
    #else
    let step = {{ a ~ ".reach.dilation" if axes[i].dilated else 1 }};
    let stop = w{{ i }}.stop;
    for (var at = w{{ i }}.first{{ " + i32(lane) * step" if loop.last }}; at < stop; at += step{{ " * %d" % lanes if loop.last }}) {
        let next = base + {{ "at" if axes[i].border == "skip" else "cell%d(at)" % i }} * {{ a }}.stride;
        let within = inside{{ " && is_inside%d(at)" % i if axes[i].border == "constant" }};
        let run = {{ "fetch" if loop.last else "reduce%d" % loop.nextitem }}(next, within);
        total = combine_runs(total, Run({% for e in range(width) %}placed{{ i }}(run[{{ e }}], at), {% endfor %}));
    }
    #endif
    return total;
}

#endfor
#if not along
fn fetch(at: i32, inside: bool) -> Run {
    let run = gather(at, 0);
    return Run({% for e in range(width) %}select(outside(), run[{{ e }}], inside), {% endfor %});
}
#endif

#if lanes > shuffled
var<workgroup> partials: array<Run, WORKGROUP>;
#endif

@compute @workgroup_size(WORKGROUP)
fn main(id: Invocation) {
    // Neighbouring invocations read neighbouring cells.
    lane = id.local {{ "% LANES" if along else "/ TEAMS" }};
    let item = group_index(id) * TEAMS + id.local {{ "/ LANES" if along else "% TEAMS" }};
    // Surplus teams repeat the last item, as they must still reach the barriers.
    var rest = min(item, p.items - 1u);
    var base = 0;
#for i in range(rank) | reverse
    let j{{ i }} = {{ "rest %% p.axes[%d].items" % i if i else "rest" }}{{ " * %du" % width if loop.first }};
    rest /= p.axes[{{ i }}].items;
    #if i in looped
    w{{ i }} = window{{ i }}(j{{ i }});
    #else
    base += i32(j{{ i }}) * p.axes[{{ i }}].stride;
    #endif
#endfor
    var total = {{ "reduce%d" % windowed[0] if windowed else "fetch" }}(base, true);

#for n in range(shuffled.bit_length() - 1)
    total[0] = combine(total[0], subgroupShuffleXor(total[0], {{ 2 ** n }}u));
#endfor
#if lanes > shuffled
    partials[id.local] = total;
    #for n in range(shuffled.bit_length() - 1, (lanes - 1).bit_length()) | reverse
    workgroupBarrier();
    if lane < {{ 2 ** n }}u && lane + {{ 2 ** n }}u < LANES {
        total = combine_runs(total, partials[id.local + {{ 2 ** n }}u{{ " * TEAMS" if not along }}]);
        partials[id.local] = total;
    }
    #endfor
#endif

    if lane == 0u && item < p.items {
        var at = j0;
#for i in range(1, rank)
        at = at * p.axes[{{ i }}].count + j{{ i }};
#endfor
        scatter_at(at, total, p.axes[{{ rank - 1 }}].count - j{{ rank - 1 }});
    }
}
