// Any window, in loops. `lanes` invocations share each output, and `splits` has how many of them split
// each windowed axis. They load vectors either `along` the last, or across an innermost axis that has
// no window, in which case each handles a run of outputs.
#include "common/reduction.wgsl"
#set rank = axes | length
#set width = writes[0]
#set lanes = splits | product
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

    #set unroll, repeats = loops[loop.index0]
    #set vectors = loop.last and along
    #set split = splits[loop.index0]
    #set own = "i32(lane / %du %% %du)" % (splits[loop.index:] | product, split)
// Each axis has an accumulator of its own, which keeps chains of float additions short. A trip
// makes {{ unroll }} loads before it needs any; one past the window's end repeats the last and is dropped.
fn reduce{{ i }}(base: i32, inside: bool) -> Run {
    #if vectors
    let first = base + w{{ i }}.first;
    let cells = max(w{{ i }}.stop - w{{ i }}.first, 0);
    let stop = first + cells;
    let step = {{ split * reads[0] }};
    var trip = (first & -{{ reads[0] }}) + {{ own }} * {{ reads[0] }};
    #else
    let stop = w{{ i }}.stop;
    let dilation = {{ a ~ ".reach.dilation" if axes[i].dilated else 1 }};
    let step = dilation * {{ split }};
    var trip = w{{ i }}.first + {{ own }} * dilation;
    #endif
    #set deeper = "fetch" if loop.last else "reduce%d" % loop.nextitem
    var total = splat(identity());
    {{ "for (; trip < stop; trip += step * %d) " % unroll if repeats }}{
    #for u in range(unroll)
        let at{{ u }} = trip + {{ u }} * step;
        #set at = "at0" if repeats and not u else "min(at%d, stop - 1)" % u
        #if vectors
        let run{{ u }} = gather({{ at }}, 0);
        #else
        let run{{ u }} = {{ deeper }}(base + {{ at if axes[i].border == "skip" else "cell%d(%s)" % (i, at) }} * {{ a }}.stride,
            inside{{ " && is_inside%d(at%d)" % (i, u) if axes[i].border == "constant" }});
        #endif
    #endfor
    #for u in range(unroll)
        #if vectors
        var part{{ u }} = identity();
            #for e in range(reads[0])
        part{{ u }} = {{ "combine(part%d, " % u if e else "(" }}select(identity(), placed{{ i }}(select(outside(), run{{ u }}[{{ e }}], inside), at{{ u }} + {{ e }} - base),
            {{ "at%d < stop" % u if exact else "u32(at%d - first + %d) < u32(cells)" % (u, e) }}));
            #endfor
        total[0] = combine(total[0], part{{ u }});
        #else
        total = combine_runs(total, Run(
            #for e in range(width)
            select(identity(), placed{{ i }}(run{{ u }}[{{ e }}], at{{ u }}), {{ "true" if repeats and not u else "at%d < stop" % u }}),
            #endfor
        ));
        #endif
    #endfor
    }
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
// Each accumulator of a run has a row, so that neighbouring invocations use different memory banks.
var<workgroup> partials: array<array<Acc, WORKGROUP>, {{ width }}>;

fn partial(at: u32) -> Run { return Run({% for e in range(width) %}partials[{{ e }}][at], {% endfor %}); }
#endif

fn invoke(group: u32, member: u32) {
    // Neighbouring invocations read neighbouring cells.
    lane = member {{ "% LANES" if along else "/ TEAMS" }};
    let item = group * TEAMS + member {{ "/ LANES" if along else "% TEAMS" }};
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
#for bits in range((lanes // shuffled).bit_length() - 1, 0, -2)
    #set fan = 2 ** ([bits, 2] | min)
    #set kept = shuffled * 2 ** bits // fan
    // Each of the first {{ kept }} lanes takes over from {{ fan - 1 }} others.
    if lane >= {{ kept }}u && lane < {{ kept * fan }}u {
    #for e in range(width)
        partials[{{ e }}][member] = total[{{ e }}];
    #endfor
    }
    workgroupBarrier();
    if lane < {{ kept }}u {
    #for other in range(1, fan)
        total = combine_runs(total, partial(member + {{ other * kept }}u{{ " * TEAMS" if not along }}));
    #endfor
    }
#endfor

    if lane == 0u && item < p.items {
        var at = j0;
#for i in range(1, rank)
        at = at * p.axes[{{ i }}].count + j{{ i }};
#endfor
        var divisor = as_divisor(p.divisor);
#for i in range(rank - 1) if axes[i].tally
        divisor = times(divisor, tally{{ i }}(j{{ i }}));
#endfor
        let divisors = array<Divisor, {{ width }}>({% for e in range(width) %}
            {{- "times(divisor, tally%d(j%d + %du))" % (rank - 1, rank - 1, e) if axes[-1].tally else "divisor" }}, {% endfor %});
        scatter(at, total, divisors, p.axes[{{ rank - 1 }}].count - j{{ rank - 1 }});
    }
}
