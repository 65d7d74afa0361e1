// Any window, in loops. A team of invocations, its lanes, shares each output.
{# Inputs:
   looped                        the numbers of the axes that have windows
   splits                        for each of those, how many lanes share it; or none, if that is a parameter
   loops                         for each of those, the loads of one trip and whether more trips may follow
   along                         whether a load is a run of one window's elements; if not, it is an element of each of a run of windows
   exact                         whether no load holds elements from outside its window
   shuffled                      the lanes that can be combined within a subgroup
   workgroup                     as in common/grid.wgsl
   wrapped, axes, reads, writes  as in window/common/reduction.wgsl, which takes more
#}
#include "window/common/reduction.wgsl"
#set rank = axes | length
#set width = writes[0]
#set windowed = range(rank) | select("in", looped) | list

struct KernelParams {
    items: u32,  // runs of outputs
    // The logarithms of a team's lanes, and of those that share the last axis. The others share the axis before.
    lane_bits: u32,
    inner_bits: u32,
}

#set lane_bits = "%du" % ((splits | product).bit_length() - 1) if splits else "p.kernel.lane_bits"
#set inner_bits = "%du" % (splits[-1].bit_length() - 1) if splits else "p.kernel.inner_bits"
#set most_lanes = splits | product if splits else workgroup
fn lanes() -> u32 { return 1u << {{ lane_bits }}; }
fn teams() -> u32 { return WORKGROUP >> {{ lane_bits }}; }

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
    let tap = tap{{ i }}(w{{ i }}, at);
    #if axes[i].backward
    return select_acc(identity(), placed(a, tap, {{ a }}.offset_unit, {{ a }}.offset_mask), u32(tap) % u32({{ a }}.forward_dilation) == 0u);
    #else
    return placed(a, tap, {{ a }}.offset_unit, {{ a }}.offset_mask);
    #endif
}

    #set unroll, repeats = loops[loop.index0]
    #set vectors = loop.last and along
// Each axis has an accumulator of its own, which keeps chains of float additions short. A trip
// makes {{ unroll }} loads before it needs any; one past the window's end repeats the last and is dropped.
fn reduce{{ i }}(base: i32, inside: bool) -> Run {
    #if loop.last
    let split = 1i << {{ inner_bits }};
    let own = i32(lane) & (split - 1);
    #elif loop.revindex == 2
    let split = i32(lanes() >> {{ inner_bits }});
    let own = i32(lane >> {{ inner_bits }});
    #else
    let split = 1;
    let own = 0;
    #endif
    #if vectors
    let first = base + w{{ i }}.first;
    let elements = max(w{{ i }}.stop - w{{ i }}.first, 0);
    let stop = first + elements;
    let step = split * {{ reads[0] }};
    var trip = (first & -{{ reads[0] }}) + own * {{ reads[0] }};
    #else
    let stop = w{{ i }}.stop;
    let dilation = {{ a ~ ".reach.dilation" if axes[i].dilated else 1 }};
    let step = dilation * split;
    var trip = w{{ i }}.first + own * dilation;
    #endif
    #set deeper = "fetch" if loop.last else "reduce" ~ loop.nextitem
    var total = splat(identity());
    {% if repeats %}for (; trip < stop; trip += step * {{ unroll }}) {% endif %}{
    #for u in range(unroll)
        let at{{ u }} = trip + {{ u }} * step;
        #if repeats and not u
        let read0 = at0;
        let wanted0 = true;
        #else
        let read{{ u }} = min(at{{ u }}, stop - 1);
        let wanted{{ u }} = at{{ u }} < stop;
        #endif
        #if vectors
        let run{{ u }} = load_run(read{{ u }}, 0);
        #elif axes[i].border == "skip"
        let run{{ u }} = {{ deeper }}(base + read{{ u }} * {{ a }}.stride, inside);
        #elif axes[i].border == "constant"
        let run{{ u }} = {{ deeper }}(base + element{{ i }}(read{{ u }}) * {{ a }}.stride, inside && is_inside{{ i }}(at{{ u }}));
        #else
        let run{{ u }} = {{ deeper }}(base + element{{ i }}(read{{ u }}) * {{ a }}.stride, inside);
        #endif
    #endfor
    #for u in range(unroll)
        #if vectors
            #for e in range(reads[0])
        let tap{{ u }}_{{ e }} = select_acc(
            identity(),
            placed{{ i }}(select_acc(outside(), run{{ u }}[{{ e }}], inside), at{{ u }} + {{ e }} - base),
                #if exact
            at{{ u }} < stop,
                #else
            u32(at{{ u }} - first + {{ e }}) < u32(elements),
                #endif
        );
            #endfor
        var part{{ u }} = tap{{ u }}_0;
            #for e in range(1, reads[0])
        part{{ u }} = combine(part{{ u }}, tap{{ u }}_{{ e }});
            #endfor
        total[0] = combine(total[0], part{{ u }});
        #else
        total = combine_runs(total, Run(
            #for e in range(width)
            select_acc(identity(), placed{{ i }}(run{{ u }}[{{ e }}], at{{ u }}), wanted{{ u }}),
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
    let run = load_run(at, 0);
    return Run({% for e in range(width) %}select_acc(outside(), run[{{ e }}], inside), {% endfor %});
}
#endif

#if shuffled > 1
    #set fields = wrapped.reducer.fields
    #set value = "a.value" if wrapped.tag else "a"
// The accumulator of the lane whose number differs from this one's in these bits.
fn shuffled(a: Acc, bits: u32) -> Acc {
    #if fields | length == 1
    let value = subgroupShuffleXor({{ value }}, bits);
    #else
    let value = Value({% for name in fields %}subgroupShuffleXor({{ value }}.{{ name }}, bits), {% endfor %});
    #endif
    #if wrapped.tag
    return Acc(value, subgroupShuffleXor(a.tag, bits));
    #else
    return value;
    #endif
}
#endif

#if most_lanes > shuffled
// Each accumulator of a run has a row, so that neighbouring invocations use different memory banks.
var<workgroup> partials: array<array<Acc, WORKGROUP>, {{ width }}>;

fn of_member(at: u32) -> Run { return Run({% for e in range(width) %}partials[{{ e }}][at], {% endfor %}); }
#endif

fn invoke(group: u32, member: u32) {
    // Neighbouring invocations read neighbouring elements.
#if along
    lane = member & (lanes() - 1u);
    let item = group * teams() + (member >> {{ lane_bits }});
#else
    lane = member / teams();
    let item = group * teams() + member - lane * teams();
#endif
    // Surplus teams repeat the last item, as they must still reach the barriers.
    var rest = min(item, p.kernel.items - 1u);
    var base = 0;
#for i in range(rank) | reverse
    let j{{ i }} = rest{% if i %} % p.axes[{{ i }}].items{% endif %}{{ " * %du" % width if loop.first }};
    rest /= p.axes[{{ i }}].items;
    #if i in looped
    w{{ i }} = window{{ i }}(j{{ i }});
    #else
    base += i32(j{{ i }}) * p.axes[{{ i }}].stride;
    #endif
#endfor
    var total = {{ "reduce%d" % windowed[0] if windowed else "fetch" }}(base, true);

#for n in range(shuffled.bit_length() - 1)
    if lanes() > {{ 2 ** n }}u { total[0] = combine(total[0], shuffled(total[0], {{ 2 ** n }}u)); }
#endfor
#for bits in range((most_lanes // shuffled).bit_length() - 1, 0, -2)
    #set fan = 2 ** ([bits, 2] | min)
    #set kept = shuffled * 2 ** bits // fan
    // Each of the first {{ kept }} lanes takes over from up to {{ fan - 1 }} others.
    if lanes() > {{ kept }}u {
        if lane >= {{ kept }}u && lane < {{ kept * fan }}u {
    #for e in range(width)
            partials[{{ e }}][member] = total[{{ e }}];
    #endfor
        }
        workgroupBarrier();
    #for other in range(kept, kept * fan, kept)
        if lane < {{ kept }}u && lanes() > {{ other }}u {
            total = combine_runs(total, of_member(member + {{ other }}u{{ " * teams()" if not along }}));
        }
    #endfor
    }
#endfor

    if lane == 0u && item < p.kernel.items {
        var at = j0;
#for i in range(1, rank)
        at = at * p.axes[{{ i }}].count + j{{ i }};
#endfor
        var divisor = as_divisor(p.divisor);
#for i in range(rank - 1) if axes[i].counted
        divisor = times(divisor, count_elements{{ i }}(j{{ i }}));
#endfor
        let divisors = array<Divisor, {{ width }}>(
#for e in range(width)
    #if axes[-1].counted
            times(divisor, count_elements{{ rank - 1 }}(j{{ rank - 1 }} + {{ e }}u)),
    #else
            divisor,
    #endif
#endfor
        );
        store_run(at, total, divisors, p.axes[{{ rank - 1 }}].count - j{{ rank - 1 }});
    }
}
