// Every check of the platforms must refuse this shader, though wgpu's own compiler accepts it.
// An alias becomes a second type in HLSL and SPIR-V, and the standard wants parentheses between shifts.
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
alias Pair = array<u32, 2>;

fn swapped(pair: Pair) -> Pair { return Pair(pair[1], pair[0]); }

@compute @workgroup_size(1)
fn main() {
    let pair: array<u32, 2> = swapped(array(data[0], data[1]));
    data[0] = pair[0] << 1u << data[2];
}
