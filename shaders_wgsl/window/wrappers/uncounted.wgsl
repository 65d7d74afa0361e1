// Leaves missing elements out of a weighted mean in float32, and keeps it within the range of the workgroup's others.
{# Inputs:
   wrapped  an `Uncounted`
   reducer  a `WeightedMean`
#}
#from "numbers/cast.wgsl" import is_nan
#set steps_aside = wrapped.missing.beside
#include "window/common/missing.wgsl"
alias WrapperParams = MissingParams;

// The key of the greatest element, and the inverted key of the least.
var<private> own_range: vec2<u32>;
var<workgroup> shared_range: array<atomic<u32>, 2>;

fn clear_range(member: u32) { if member < 2u { atomicStore(&shared_range[member], 0u); } }

fn share_range() {
    if own_range.x > atomicLoad(&shared_range[0]) { atomicMax(&shared_range[0], own_range.x); }
    if own_range.y > atomicLoad(&shared_range[1]) { atomicMax(&shared_range[1], own_range.y); }
}

fn identity() -> Acc { return value_identity(); }

fn lift_unless(element: {{ reducer.source.wgsl }}, masked: u32) -> Acc {
    let nan = {{ is_nan(reducer.source, "element") | trim if wrapped.missing.nan else "false" }};
    let is_missing = nan | {{ "is_nodata(element, p.wrapper)" if wrapped.missing.nodata else "false" }} | ((masked >> 24u) != 0u);
    let key = to_key(to_work(element));
    own_range = select(max(own_range, vec2(key, ~key)), own_range, is_missing);
    return select_acc(value_lift(element), identity(), is_missing);
}

fn lift(element: {{ reducer.source.wgsl }}) -> Acc { return lift_unless(element, 0u); }
fn combine(a: Acc, b: Acc) -> Acc { return value_combine(a, b); }

fn finish(a: Acc, divisor: Divisor) -> {{ reducer.sink.wgsl }} {
    let mean = mean_within(a, ~atomicLoad(&shared_range[1]), atomicLoad(&shared_range[0]));
    return unless_too_few(mean, u32(a.weight != ZERO), p.wrapper);
}
