// A user's own reducer. Its accumulator is handed round as the bits of its scalars.
{# Inputs:
   reducer  a `UserReducer`
#}
#from "numbers/cast.wgsl" import cast, is_nan, nan
#from "window/reducers/user_code.wgsl" import declarations, function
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

#set fields = reducer.fields
fn unpacked(a: Value) -> {{ code.accumulator }} {
    return {{ code.accumulator }}(
#for name, scalar in code.members
        {{ from_bits(scalar, "a.member%d" % loop.index0 if fields | length > 1 else "a") | trim }},
#endfor
    );
}

// A driver's `max`, say, drops NaN. So if the result is to show one, the accumulator's first float is overwritten with
// a NaN that no arithmetic makes.
#set marked, float = fields.items() | selectattr("1.kind", "eq", "f") | first if reducer.propagates_nan else ("", none)
#set mark = float.literal(float.infinity + 2 ** (float.mantissa - 1) + 0x7c15) if marked
fn packed_value(a: {{ code.accumulator }}, has_nan: bool) -> Value {
    var value = Value(
#for name, scalar in code.members
        {{ to_bits(scalar, "a." ~ name if name else "a") | trim }},
#endfor
        {{ "0u," if "spare" in fields }}
    );
#set member = "." ~ marked if fields | length > 1 else ""
#if marked
    value{{ member }} = select(value{{ member }}, {{ mark }}, has_nan);
#endif
    return value;
}

fn has_nan(a: Value) -> bool { return {{ "all(a%s == %s)" % (member, mark) if marked else "false" }}; }

{{ cast("to_element", reducer.source, reducer.element) }}
{{ cast("to_sink", reducer.result, reducer.sink) }}
fn value_identity() -> Value { return packed_value(user_identity(), false); }

fn value_lift(element: {{ reducer.source.wgsl }}) -> Value {
    let bits = to_element(element);
    return packed_value(user_lift({{ from_bits(code.element, "bits") | trim }}), {{ is_nan(reducer.source, "element") | trim }});
}

fn value_combine(a: Value, b: Value) -> Value {
    return packed_value(user_combine(unpacked(a), unpacked(b)), has_nan(a) | has_nan(b));
}

fn value_finish(a: Value, count: u32) -> {{ reducer.sink.wgsl }} {
    let result = user_finish(unpacked(a), count);
    return select(to_sink({{ to_bits(code.result, "result") | trim }}), {{ nan(reducer.sink) | trim }}, has_nan(a));
}
