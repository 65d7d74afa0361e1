// The entry point of every kernel. A kernel defines `invoke(group, member)`, which is called for each member of each
// workgroup; and `Params`, the type of its parameters `p`, which starts with `first_group`.
{# Inputs:
   workgroup        its number of invocations
   first_statement  if given, runs before `invoke`
   copies_params    if given, the kernel reads its parameters often, and no barrier depends on them
   device           the `Limits`
#}
#set is_copied = copies_params is defined and device.software
const WORKGROUP = {{ workgroup }}u;

@group(0) @binding(0) var<uniform> {{ "uniform_params" if is_copied else "p" }}: Params;
#if is_copied
// A software driver would load a uniform again at each use.
var<private> p: Params;
#endif

// A grid is folded into up to three dimensions, and may end with surplus workgroups. A long one runs in slices.
// The builtins are separate parameters: in a struct, Direct3D 12 confuses the first two.
@compute @workgroup_size(WORKGROUP)
fn main(
    @builtin(workgroup_id) place: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) member: u32,
) {
#if is_copied
    p = uniform_params;
#endif
#if first_statement is defined and first_statement
    {{ first_statement }}
#endif
    invoke(p.first_group + place.x + grid.x * (place.y + grid.y * place.z), member);
}
