// A user's own reducer. Its accumulator is handed round as the bits of its scalars.
{# Inputs:
   reducer  a `UserReducer`
#}
#from "numbers/cast.wgsl" import cast
#from "reducers/user_code.wgsl" import declarations, function
#set code = reducer.code
#macro from_bits(scalar, x)
    #if scalar.endswith("64")
        bitcast<{{ scalar }}>(u64({{ x }}.x) | (u64({{ x }}.y) << 32u))
    #else
        bitcast<{{ scalar }}>({{ x }})
    #endif
#endmacro
#macro to_bits(scalar, x)
    #if scalar.endswith("64")
        U64(u32(bitcast<u64>({{ x }})), u32(bitcast<u64>({{ x }}) >> 32u))
    #else
        bitcast<u32>({{ x }})
    #endif
#endmacro

{{ declarations(code) }}
#for part in "identity", "lift", "combine", "finish"
{{ function(code, part) }}
#endfor

#if code.members[0][0]
fn unpacked(a: Value) -> {{ code.accumulator }} {
    return {{ code.accumulator }}(
    #for name, scalar in code.members
        {{ from_bits(scalar, "a.member%d" % loop.index0 if loop.length > 1 else "a") | trim }},
    #endfor
    );
}

fn packed_value(a: {{ code.accumulator }}) -> Value {
    return Value({% for name, scalar in code.members %}{{ to_bits(scalar, "a." ~ name) | trim }}, {% endfor %});
}
#else
fn unpacked(a: Value) -> {{ code.accumulator }} { return {{ from_bits(code.accumulator, "a") | trim }}; }
fn packed_value(a: {{ code.accumulator }}) -> Value { return {{ to_bits(code.accumulator, "a") | trim }}; }
#endif

{{ cast("to_cell", reducer.source, reducer.cell) }}
{{ cast("to_sink", reducer.result, reducer.sink) }}
fn value_identity() -> Value { return packed_value(user_identity()); }

fn value_lift(cell: {{ reducer.source.wgsl }}) -> Value {
    let bits = to_cell(cell);
    return packed_value(user_lift({{ from_bits(code.cell, "bits") | trim }}));
}

fn value_combine(a: Value, b: Value) -> Value { return packed_value(user_combine(unpacked(a), unpacked(b))); }

fn value_finish(a: Value, count: u32) -> {{ reducer.sink.wgsl }} {
    let result = user_finish(unpacked(a), count);
    return to_sink({{ to_bits(code.result, "result") | trim }});
}
