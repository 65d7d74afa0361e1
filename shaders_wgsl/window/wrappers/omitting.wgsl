// Leaves out missing elements. The tag counts the others, and takes the place of the window's divisor.
{# Inputs:
   wrapped  an `Omitting`
   reducer  any `Reducer`
#}
#from "numbers/cast.wgsl" import is_nan
#set steps_aside = wrapped.missing.beside
#include "window/common/missing.wgsl"
alias WrapperParams = MissingParams;

fn identity() -> Acc { return Acc(value_identity(), 0u); }
fn read_tag(element: u32) -> u32 { return element; }

fn lift(element: {{ reducer.source.wgsl }}) -> Acc {
    let nan = {{ is_nan(reducer.source, "element") | trim if wrapped.missing.nan else "false" }};
    let nodata = {{ "is_nodata(element, p.wrapper)" if wrapped.missing.nodata else "false" }};
    return select_acc(Acc(value_lift(element), 1u), identity(), nan || nodata);
}
#if wrapped.missing.masked

fn lift_unless(element: {{ reducer.source.wgsl }}, masked: u32) -> Acc { return select_acc(lift(element), identity(), (masked >> 24u) != 0u); }
#endif

fn combine(a: Acc, b: Acc) -> Acc { return Acc(value_combine(a.value, b.value), a.tag + b.tag); }
fn placed(a: Acc, tap: i32, unit: u32, mask: u32) -> Acc { return a; }

fn finish(a: Acc, divisor: Divisor) -> {{ reducer.sink.wgsl }} {
    return unless_too_few(value_finish(a.value, as_divisor(U64(a.tag, 0u))), a.tag, p.wrapper);
}
