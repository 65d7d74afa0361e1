// `add` and `multiply` in the type of a weighted sum, with the casts `to_work` and `to_sink`. Integers wrap.
{# Inputs:
   reducer  a `WeightedSum`
   device   the `Limits`
#}
#from "numbers/cast.wgsl" import cast
#set work, sink = reducer.work, reducer.sink
#if work.kind == "f"
#include "numbers/arithmetic.wgsl"
#elif work.size == 4
fn add(a: u32, b: u32) -> u32 { return a + b; }
fn multiply(a: u32, b: u32) -> u32 { return a * b; }
#else
fn add(a: U64, b: U64) -> U64 { return add64(a, b); }
fn multiply(a: U64, b: U64) -> U64 { return mul64(a, b.x) + U64(0u, a.x * b.y); }
#endif

{# As `cast`, but by the GPU's own instruction where there is one. An integer may round to either float beside it. #}
#macro conversion(name, a, b)
    #set native = b.name == "float32" or (b.name == "float64" and device.native_f64)
    #if native and a.size <= 4 and (a.kind != "f" or (a.name, b.name) == ("float32", "float64"))
        #set x = "bitcast<f32>(x)" if a.kind == "f" else ("i32(x) >> %du" if a.kind == "i" else "x >> %du") % a.junk_bits
        #set number = "f%d(%s)" % (8 * b.size, x)
fn {{ name }}(x: u32) -> {{ b.wgsl }} {
    let bits = bitcast<u{{ 8 * b.size }}>({{ number }});
    return {{ "bits" if b.size == 4 else "U64(u32(bits), u32(bits >> 32u))" }};
}
    #else
{{ cast(name, a, b) }}
    #endif
#endmacro

{{ conversion("to_work", reducer.source, work) }}
#if work.kind != "f" or sink.kind == "f"
{{ conversion("to_sink", work, sink) }}
#else
    #if reducer.whole.size == 4 and (work.size == 4 or device.native_f64)
fn truncated(x: Float) -> u32 { return u32(i32(real(x))); }
    #else
{{ cast("truncated", work, reducer.whole) }}
    #endif
{{ cast("from_whole", reducer.whole, sink) }}
fn to_sink(x: Float) -> {{ sink.wgsl }} {
    let nudge = {{ work.literal(work.bits(reducer.nudge)) }} | (x & negated(ZERO));
    return from_whole(truncated(add(x, nudge)));
}
#endif
