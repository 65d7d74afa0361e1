// Scales floats down by a power of two before they are summed, and their mean up again, so that it cannot overflow.
// Adding a zero that the compiler cannot see keeps it from taking the factor out of the sum. Rounding may take a mean
// of the greatest floats beyond them, so it is clamped.
{# Inputs:
   reducer  a `Sum` with `headroom`
#}
#if reducer.work.size == 4
struct ReducerParams { down: f32, up: f32, greatest: f32, zero: f32 }

fn scaled_down(x: Float) -> Float { return real_bits(fma(real(x), p.reducer.down, p.reducer.zero)); }

// The last term is too small to change a finite result, but brings back an infinity or a NaN that the clamp removed.
fn scaled_up(x: Float) -> Float {
    let clamped = max(min(real(x), p.reducer.greatest), -p.reducer.greatest);
    return real_bits(fma(real(x), 0x1p-64f, clamped * p.reducer.up));
}
#else
struct ReducerParams { headroom: i32, zero: u32 }

fn scaled_down(x: Float) -> Float { return scaled(x, -p.reducer.headroom) + U64(0u, p.reducer.zero); }

fn scaled_up(x: Float) -> Float {
    let mean = scaled(x + U64(0u, p.reducer.zero), p.reducer.headroom);
    let greatest = (x & negated(ZERO)) | {{ reducer.work.literal(reducer.work.infinity - 1) }};
    return select(mean, greatest, is_finite(x) && !is_finite(mean));
}
#endif
