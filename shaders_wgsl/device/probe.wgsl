// Shows how a device does what WGSL leaves open. One workgroup runs this when the device is opened.
// A case holds the bits of a float32 and of a float16. Each is replaced by what the builtins convert it to.
// Bit 16 of the first word is set if the lanes of a subgroup are not numbered as the invocations are.
{# Inputs:
   device     the `Limits`, whose `subgroup` is the number of lanes to check
   workgroup  its number of invocations
#}
@group(0) @binding(0) var<storage, read_write> cases: array<vec2<u32>>;

@compute @workgroup_size({{ workgroup }})
fn main(@builtin(local_invocation_index) member: u32) {
    var misplaced = false;
#for n in range(device.subgroup.bit_length() - 1)
    let partner{{ n }} = subgroupShuffleXor(member, {{ 2 ** n }}u);
    misplaced = misplaced || partner{{ n }} != (member ^ {{ 2 ** n }}u);
#endfor
    for (var i = member; i < arrayLength(&cases); i += {{ workgroup }}u) {
        let narrowed = pack2x16float(vec2(bitcast<f32>(cases[i].x), 0.0));
        cases[i] = vec2(narrowed | (u32(misplaced) << 16u), bitcast<u32>(unpack2x16float(cases[i].y).x));
    }
}
