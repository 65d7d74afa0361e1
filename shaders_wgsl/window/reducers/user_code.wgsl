{# A user's expressions as functions. Each is first compiled alone, so that a mistake is found in their own text and
   no name of a kernel's can be reached. `code` is an `Expressions`. #}

#macro declarations(code)
    #if code.accumulator == "Accumulator"
struct Accumulator { {% for name, scalar in code.members %}{{ name }}: {{ scalar }}, {% endfor %}}
    #endif
#endmacro

#macro function(code, part)
    #if part == "identity"
fn user_identity() -> {{ code.accumulator }} {
    #elif part == "lift"
fn user_lift(x: {{ code.element }}) -> {{ code.accumulator }} {
    #elif part == "combine"
fn user_combine(a: {{ code.accumulator }}, b: {{ code.accumulator }}) -> {{ code.accumulator }} {
    #else
fn user_finish(a: {{ code.accumulator }}, count: u32) -> {{ code.result }} {
    #endif
    let bits_of_inf = 0x7f800000u;
    let inf = bitcast<f32>(bits_of_inf);
    return (
{{ code[part] }}
    );
}
#endmacro
