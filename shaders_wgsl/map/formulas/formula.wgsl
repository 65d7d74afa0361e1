{# Turns formulas into functions on the bits of elements.

   A term calls the function `<op>_<type of its first argument>` from the files beside this one. Those know only types
   of 32 and 64 bits, to which wgpool/_primitives/map/elementwise.py casts the others. The filter `linked` drops the functions that
   are not called and gives the rest a prefix, so they may have any name, but the files must declare nothing else.

   The shader must include numbers/wide.wgsl, exact.wgsl and float16.wgsl, and have `FormulaParams` at `p.formulas`. #}
{# Inputs:
   device  the `Limits`
#}
#from "map/formulas/opaque.wgsl" import opaque
#from "numbers/cast.wgsl" import cast

{# Defines `FormulaParams`, and `fn <name>(element0, element1, ...)` for each name and `Formula` of a dict. #}
#macro functions(formulas)
struct FormulaParams {
    zero: u32,
    #for name, formula in formulas.items()
        #for term in formula.terms
            #if term.op == "constant"
    {{ name }}_{{ loop.index0 }}: {{ term.element.wgsl }},
            #endif
        #endfor
    #endfor
}

    #set types = []
    #set casts = []
    #filter linked(formulas, "formula_")
        #for name, formula in formulas.items()
{{ function(name, formula, types, casts) }}
        #endfor

{{ opaque("p.formulas.zero") }}
        #for a, b in casts | unique
{{ conversion(a, b) }}
        #endfor
        #for t in types | unique
            #if t.kind == "f"
                #include "map/formulas/floats.wgsl"
                #include "map/formulas/" ~ t.name ~ ".wgsl"
            #else
                #include "map/formulas/integers.wgsl"
            #endif
        #endfor
    #endfilter
#endmacro

{# One formula. It adds the types that it computes in to the list `types`, and its pairs of types to `casts`. #}
#macro function(name, formula, types, casts)
    #set elements = formula.inputs | list + formula.terms | map(attribute="element") | list
fn {{ name }}({% for t in formula.inputs %}v{{ loop.index0 }}: {{ t.wgsl }}, {% endfor %}) -> {{ formula.result.wgsl }} {
    #for op, args, element, _ in formula.terms
        #set value = "v%d" % (formula.inputs | length + loop.index0)
        #if op == "constant"
    let {{ value }} = p.formulas.{{ name }}_{{ loop.index0 }};
        #elif op == "where"
    let {{ value }} = select(v{{ args[2] }}, v{{ args[1] }}, v{{ args[0] }} >= 0x1000000u);
        #elif op == "cast"
            #set _ = casts.append((elements[args[0]], element))
    let {{ value }} = {{ element.name }}_from_{{ elements[args[0]].name }}(v{{ args[0] }});
        #else
            #set _ = types.append(elements[args[0]])
            #set call = "%s_%s(v%s)" % (op, elements[args[0]].name, args | join(", v"))
    let {{ value }} = {{ "u32(%s) << 24u" % call if element.kind == "b" else call }};
        #endif
    #endfor
    return v{{ elements | length - 1 }};
}
#endmacro

{# numpy's cast from `a` to `b`, with short cuts for integers that fit a word. #}
#macro conversion(a, b)
    #set name = "%s_from_%s" % (b.name, a.name)
    #set word = ("(i32(x) >> %du)" if a.kind == "i" else "(x >> %du)") % a.junk_bits
    #set small = a.kind != "f" and a.size <= 4
    #if small and b.kind == "b"
fn {{ name }}(x: u32) -> u32 { return u32({{ word }} != 0) << 24u; }
    #elif small and b.kind != "f" and b.size <= 4
fn {{ name }}(x: u32) -> u32 { return u32{{ word }} << {{ b.junk_bits }}u; }
    #elif small and a.size <= 2 and b.name == "float32"
fn {{ name }}(x: u32) -> u32 { return opaque_u32(bitcast<u32>(f32{{ word }})); }
    #elif small and b.name == "float64" and device.native_f64
fn {{ name }}(x: u32) -> U64 {
    let bits = bitcast<u64>(f64{{ word }});
    return opaque_u64(U64(u32(bits), u32(bits >> 32u)));
}
    #elif a.name == "float16" and b.name == "float32"
{{ cast("plain_" ~ name, a, b) }}
// A driver's own conversion may drop the sign of a NaN, which `copysign` reads.
fn {{ name }}(x: u32) -> u32 { return opaque_u32(plain_{{ name }}(x) | (x & 0x80000000u)); }
    #elif b.kind == "f" and b.name != "bfloat16"
{{ cast("plain_" ~ name, a, b) }}
fn {{ name }}(x: {{ a.wgsl }}) -> {{ b.wgsl }} { return opaque_u{{ 32 * b.words }}(plain_{{ name }}(x)); }
    #else
{{ cast(name, a, b) }}
    #endif
#endmacro
