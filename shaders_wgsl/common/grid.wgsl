// The entry point of every kernel. A kernel defines `invoke(group, member)`, which is called for each member of each
// workgroup, and its parameters `p` start with `first_group`.
{# Inputs:
   workgroup        its number of invocations
   first_statement  if given, runs before `invoke`
#}
const WORKGROUP = {{ workgroup }}u;

// A grid is folded into up to three dimensions, and may end with surplus workgroups. A long one runs in slices.
// The builtins are separate parameters: in a struct, Direct3D 12 confuses the first two.
@compute @workgroup_size(WORKGROUP)
fn main(
    @builtin(workgroup_id) place: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) member: u32,
) {
#if first_statement is defined and first_statement
    {{ first_statement }}
#endif
    invoke(p.first_group + place.x + grid.x * (place.y + grid.y * place.z), member);
}
