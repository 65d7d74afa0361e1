// All that a reducing kernel builds on. The kernel declares `KernelParams` and `invoke`, and is given:
//   Acc        an accumulator, with `identity`, `combine`, `select_acc`, `weigh`, and `placed` to tell it its tap
//   load_run   loads a run of elements as accumulators, and `outside` is what lies beyond the array
//   store_run  finishes a run of accumulators, each with its `Divisor`, and stores it
{# Inputs:
   wrapped                        the reducer with its wrapper, a `Wrapped` of wgpool/_primitives/window/
   sources, sinks                 the types of the arrays that this pass reads and writes
   reads_partial, writes_partial  whether those hold accumulators
   folded                         the formulas "before", for each element that is loaded, and "after", for each result
   beside                         the types of the other inputs of "after", which lie as the results do
   reads, writes                  the elements of a run, and whether it is aligned
   single_halves                  whether a result of 16 bits can be stored alone
   axes                           an `AxisVariant` for each axis
   stores_finished                if given and true, the kernel calls `finish` itself, and `store_run` takes what that gave
#}
#from "common/memory.wgsl" import source, sink, half_sink with context
#from "map/formulas/formula.wgsl" import functions with context
#set formulas = dict(folded)
#set halves = single_halves and not (writes[1] and writes[0] > 1)
#if halves
enable f16;
#endif
#set reducer = wrapped.reducer
#set missing = wrapped.missing if wrapped.shader in ("omitting", "uncounted") else none
#set constant = "constant" in axes | map(attribute="border") and not (missing and missing.border_masked)
#set repeats = constant and reads_partial and not wrapped.idempotent and not reducer.weight
#set first_statement = "find_outside();" if repeats else ""
#include "numbers/wide.wgsl"
#include "numbers/exact.wgsl"
#include "numbers/float16.wgsl"
#include "common/grid.wgsl"
#include "window/common/geometry.wgsl"
#include "window/common/accumulator.wgsl"

#if wrapped.tag
struct Acc { value: Value, tag: u32 }

fn select_acc(a: Acc, b: Acc, second: bool) -> Acc {
    return Acc(select_value(a.value, b.value, second), select(a.tag, b.tag, second));
}
#else
alias Acc = Value;

fn select_acc(a: Acc, b: Acc, second: bool) -> Acc { return select_value(a, b, second); }
#endif
#include "window/wrappers/" ~ wrapped.shader ~ ".wgsl"
#include "window/common/partials.wgsl"

#if not reducer.weight
fn weigh(a: Acc, weight: Weight) -> Acc { return a; }
#elif wrapped.tag
fn weigh(a: Acc, weight: Weight) -> Acc { return Acc(value_weigh(a.value, weight), a.tag); }
#else
fn weigh(a: Acc, weight: Weight) -> Acc { return value_weigh(a, weight); }
#endif

struct Params {
    first_group: u32,
    divisor: U64,     // what the elements that each axis counts are multiplied by
    fill: U64,        // the element of a constant border,
    fill_count: U64,  // and how many of them each place beyond a partial array stands for
    @align(16) axes: array<Axis, {{ axes | length }}>,
    @align(16) kernel: KernelParams,
#if reducer.params()
    @align(16) reducer: ReducerParams,
#endif
#if wrapped.params()
    @align(16) wrapper: WrapperParams,
#endif
#if formulas
    @align(16) formulas: FormulaParams,
#endif
}

#for t in sources
{{ source("in%d" % loop.index0, loop.index, t, *reads) }}
#endfor
#for t in sinks
{{ (half_sink if halves and loop.first else sink)("out%d" % loop.index0, sources | length + loop.index, t, *writes) }}
#endfor
#for t in beside
{{ source("beside%d" % loop.index0, sources | length + sinks | length + loop.index, t, [writes[0], 16 // t.size] | min if writes[1] else 1) }}
#endfor
#if formulas
{{ functions(formulas) }}
#endif
#if repeats
var<private> beyond: Acc;

// `fill_count` copies of the border's element, combined by doubling.
fn find_outside() {
    var copies = lift(p.fill.{{ "xy"[:reducer.source.words] }});
    beyond = identity();
    for (var left = p.fill_count; !is_zero64(left); left = shr64(left, 1u)) {
        beyond = select_acc(beyond, combine(beyond, copies), (left.x & 1u) != 0u);
        copies = combine(copies, copies);
    }
}

fn outside() -> Acc { return beyond; }
#elif constant and reducer.weight and wrapped.tag
// The weights of the axes that have been reduced sum to 1, so only the count of the elements has grown.
fn outside() -> Acc {
    let one = lift(p.fill.{{ "xy"[:reducer.source.words] }});
    return Acc(one.value, one.tag * p.fill_count.x);
}
#elif constant
fn outside() -> Acc { return lift(p.fill.{{ "xy"[:reducer.source.words] }}); }
#else
fn outside() -> Acc { return identity(); }
#endif

// The run of elements from `base + chunk * {{ reads[0] }}`, as accumulators.
fn load_run(base: i32, chunk: i32) -> array<Acc, {{ reads[0] }}> {
#for t in sources
    let run{{ loop.index0 }} = load_in{{ loop.index0 }}(base, chunk);
#endfor
    return array(
#for i in range(reads[0])
    #if "before" in formulas
        lift(before({% for t in sources %}run{{ loop.index0 }}[{{ i }}], {% endfor %})),
    #else
        {{ "from_partial" if reads_partial else "lift_unless" if missing and missing.masked else "lift" }}({% for t in sources %}run{{ loop.index0 }}[{{ i }}], {% endfor %}),
    #endif
#endfor
    );
}

// What is stored for an accumulator in each array.
#set stored, finished = (reducer.sink.wgsl, "a") if stores_finished is defined and stores_finished else ("Acc", "finish(a, divisor)")
#for t in sinks
fn result{{ loop.index0 }}(a: {{ stored }}, divisor: Divisor{% for other in beside %}, other{{ loop.index0 }}: {{ other.wgsl }}{% endfor %}) -> {{ t.wgsl }} {
    #if writes_partial
    return partial{{ loop.index0 }}(a);
    #elif "after" in formulas
    return after({{ finished }}, {% for other in beside %}other{{ loop.index0 }}, {% endfor %});
    #elif loop.first
    return {{ finished }};
    #else
    return a.tag << {{ t.junk_bits }}u;
    #endif
}
#endfor

// Writes the first `count` of a run of outputs.
fn store_run(at: u32, run: array<{{ stored }}, {{ writes[0] }}>, divisors: array<Divisor, {{ writes[0] }}>, count: u32) {
#for t in beside
    #set b, n = loop.index0, [writes[0], 16 // t.size] | min if writes[1] else 1
    #for i in range(writes[0])
    let other{{ b }}_{{ i }} = load_beside{{ b }}(i32(at), {{ i // n }})[{{ i % n }}];
    #endfor
#endfor
#for t in sinks
    #set s = loop.index0
    store_out{{ s }}(at, array(
    #for i in range(writes[0])
        result{{ s }}(run[{{ i }}], divisors[{{ i }}], {% for other in beside %}other{{ loop.index0 }}_{{ i }}, {% endfor %}),
    #endfor
    ), count);
#endfor
}
