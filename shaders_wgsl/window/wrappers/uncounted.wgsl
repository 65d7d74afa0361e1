// Leaves missing elements out of a weighted mean. It keeps that within the range of all the others that the invocation
// has loaded, so an accumulator needs no range of its own.
{# Inputs:
   wrapped         an `Uncounted`
   reducer         a `WeightedMean`
   shares_results  if given, invocations hand sums to each other, so the range is that of the workgroup
#}
#from "numbers/cast.wgsl" import is_nan
#set steps_aside = wrapped.missing.beside
#include "window/common/missing.wgsl"
alias WrapperParams = MissingParams;

// The key of the greatest element, and the inverted key of the least.
var<private> own_range: array<Key, 2>;

#if shares_results is defined
    #set words = reducer.work.words
// The high words of those two keys, and then any low words.
var<workgroup> shared_range: array<atomic<u32>, {{ 2 * words }}>;

fn clear_range(member: u32) { if member < 2u { atomicStore(&shared_range[member], 0u); } }
fn offer(i: u32, word: u32) { if word > atomicLoad(&shared_range[i]) { atomicMax(&shared_range[i], word); } }

fn share_range(member: u32) {
    #for i in range(2)
    offer({{ i }}u, own_range[{{ i }}]{{ ".y" if words > 1 }});
    #endfor
    #if words > 1
    if member < 2u { atomicStore(&shared_range[2u + member], 0u); }
    workgroupBarrier();
        #for i in range(2)
    if own_range[{{ i }}].y == atomicLoad(&shared_range[{{ i }}]) { offer({{ 2 + i }}u, own_range[{{ i }}].x); }
        #endfor
    #endif
}

fn range_end(i: u32) -> Key { return Key({{ "atomicLoad(&shared_range[2u + i]), " if words > 1 }}atomicLoad(&shared_range[i])); }
#else
fn range_end(i: u32) -> Key { return own_range[i]; }
#endif

fn identity() -> Acc { return value_identity(); }

// `a`, whose mean is `x`, once the range holds that.
fn admitted(a: Acc, x: Float, is_missing: bool) -> Acc {
    let key = to_key(x);
    own_range[0] = select(greater(own_range[0], key), own_range[0], is_missing);
    own_range[1] = select(greater(own_range[1], ~key), own_range[1], is_missing);
    return select_acc(a, identity(), is_missing);
}

fn lift_unless(element: {{ reducer.source.wgsl }}, masked: u32) -> Acc {
    let nan = {{ is_nan(reducer.source, "element") | trim if wrapped.missing.nan else "false" }};
    let is_missing = nan | {{ "is_nodata(element, p.wrapper)" if wrapped.missing.nodata else "false" }} | ((masked >> 24u) != 0u);
    return admitted(value_lift(element), to_work(element), is_missing);
}

fn lift(element: {{ reducer.source.wgsl }}) -> Acc { return lift_unless(element, 0u); }
fn combine(a: Acc, b: Acc) -> Acc { return value_combine(a, b); }
fn mean_of(a: Acc) -> Float { return mean_within(a, ~range_end(1u), range_end(0u)); }

// A pass hands on means in the place of totals, so that the next finds its range among them.
fn to_mean(a: Acc) -> Acc { return Acc(mean_of(a), a.weight); }
fn to_total(a: Acc) -> Acc { return admitted(Acc(multiply(a.total, a.weight), a.weight), a.total, all(a.weight == ZERO)); }

fn finish(a: Acc, divisor: Divisor) -> {{ reducer.sink.wgsl }} {
    return unless_too_few(with_gain(mean_of(a)), u32(any(a.weight != ZERO)), p.wrapper);
}
