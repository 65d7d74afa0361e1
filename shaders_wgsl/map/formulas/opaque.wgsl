{# Defines `opaque_u32` and `opaque_u64`, which the arithmetic of floats needs. `zero` names a parameter that is 0.
   They give the same bits, but the compiler cannot know that. Drivers would else simplify (a + b) - a to b, and a - a to 0.
   An exclusive or would not do: two in a row cancel, and a driver then fuses c + a * b into one rounding. #}
#macro opaque(zero)
fn opaque_u32(x: u32) -> u32 { return x + {{ zero }}; }
fn opaque_u64(x: U64) -> U64 { return x + U64(0u, {{ zero }}); }
#endmacro
