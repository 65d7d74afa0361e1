layout(local_size_x = WORKGROUP) in;

// A grid is folded into up to three dimensions, and may end with surplus invocations. A long one runs in slices.
uint global_index(uint first_group) {
    uint group = gl_WorkGroupID.x + gl_NumWorkGroups.x * (gl_WorkGroupID.y + gl_NumWorkGroups.y * gl_WorkGroupID.z);
    return (first_group + group) * uint(WORKGROUP) + gl_LocalInvocationIndex;
}
